"""Takes the pictures in docs/images from a fresh demo: `make screenshots`."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page, sync_playwright

from tests.support.instance import TOCSIN, Instance
from tests.support.programs import find_program, wait_until

IMAGES = Path(__file__).with_name("images")
GREETING = re.compile(r"Sign in as (?P<user>\S+) with the password (?P<password>\S+)")


def take_all(browser: Browser, url: str, user: str, password: str) -> None:
    page = browser.new_page(viewport={"width": 1280, "height": 760}, base_url=url)
    page.goto("/")
    page.locator("[name=username]").fill(user)
    page.locator("[name=password]").fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url("/")
    page.set_viewport_size({"width": 1280, "height": 1030})
    take(page, "home")
    page.set_viewport_size({"width": 1280, "height": 760})
    page.goto("/trends/?days=30")
    take(page, "trends")
    page.goto("/on-call/")
    page.get_by_role("link", name="Data on-call", exact=True).first.click()
    take(page, "on-call")

    page.goto("/workflows/")
    take(page, "workflows")
    page.get_by_role("button", name=re.compile("daily_revenue")).click()
    page.get_by_role("tab", name="Execution").wait_for()
    take(page, "alert-editor")

    page.goto("/alerts/")
    take(page, "alerts")
    page.get_by_role("link", name="extract_orders failed").first.click()
    page.set_viewport_size({"width": 1280, "height": 1300})
    take(page, "incident")
    page.goto("/alerts/")
    page.set_viewport_size({"width": 390, "height": 760})
    page.emulate_media(color_scheme="dark")
    page.reload()
    take(page, "alerts-phone")


def take(page: Page, name: str) -> None:
    page.wait_for_load_state("networkidle")
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")


with TemporaryDirectory() as home, Instance(home) as instance, sync_playwright() as playwright:
    demo = instance.start("demo", *TOCSIN, "demo", "--port", str(instance.port))
    greeting = wait_until(lambda: GREETING.search(instance.output("demo")), "the demo", timeout=180)
    try:
        chromium = playwright.chromium.launch(executable_path=find_program("chromium"))
        take_all(chromium, instance.url, **greeting.groupdict())
    finally:
        demo.terminate()
        demo.wait()
