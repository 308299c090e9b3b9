"""What a user does on these pages, and what is stored afterwards."""

from playwright.sync_api import expect

from alerts.routing.workflows.models import Subscription


def stored(workflow="load_orders"):
    return dict(Subscription.objects.filter(asset__name=workflow).values_list("channel__name", "recipients"))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def bell(page, workflow="load_orders"):
    return page.get_by_role("button", name=f"Alerts for {workflow}")


def open_editor(page, workflow="load_orders"):
    bell(page, workflow).click()
    editor = page.get_by_role("dialog", name=f"Alerts for {workflow}")
    expect(editor.get_by_role("heading", name="Notification channels")).to_be_visible()
    return editor


def tick(scope, name):
    return scope.get_by_role("checkbox", name=name)


def row(editor, channel):
    return editor.locator(f'[data-channel][data-name="{channel}"]')


def recipients_window(page):
    return page.get_by_role("dialog", name="Email recipients")


def tab_to(page, target):
    """Reach it with the Tab key alone."""
    expect(target).to_be_visible()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the Tab key never reaches {target}")


def allow_refusals(console_errors):
    """The browser and htmx log every failed request, also one that the test provokes."""
    assert console_errors
    provoked = (
        "Failed to load resource",
        "Response Status Error Code",
        "htmx:sendError",
        "htmx:afterRequest",
    )
    console_errors[:] = [error for error in console_errors if not error.startswith(provoked)]
