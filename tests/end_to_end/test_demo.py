import re

from playwright.sync_api import expect

from tests.support.instance import TOCSIN
from tests.support.programs import is_listening, wait_until


def test_the_demo_shows_a_real_email_and_chat_message_and_leaves_nothing_behind(page, embedded):
    demo = embedded.start("demo", *TOCSIN, "demo", "--port", str(embedded.port))
    inbox = wait_until(lambda: re.search(r"sent: +(\S+)", embedded.output("demo")), "the demo", timeout=120)
    page.goto(inbox[1])
    expect(page.get_by_role("heading", name="Job Failure Alert - 5 Failed Jobs")).to_have_count(
        2, timeout=60_000
    )
    mail = page.frame_locator("iframe[title*='5 Failed Jobs']")
    expect(mail.get_by_text('column "discount_code" does not exist').last).to_be_visible()
    expect(mail.get_by_text("Caused by extract_orders")).to_have_count(3)
    finance = page.frame_locator("iframe[title*='1 Failed Job']:not([title*=Assigned])")
    expect(finance.get_by_text("Likely cause: extract_orders failed")).to_be_visible()
    expect(page.get_by_role("heading", name="Assigned to you")).to_be_visible()
    expect(page.get_by_text("sync_inventory failed 12 times")).to_be_visible()
    expect(page.get_by_role("heading", name="export_to_bank did not start")).to_be_visible()
    expect(page.get_by_role("heading", name="shop.payments loaded")).to_be_visible()
    expect(page.get_by_text("429 Too Many Requests")).to_have_count(0)  # of the weeks before

    page.get_by_role("link", name="Trends").click()
    page.locator("[name=username]").fill("admin@example.com")
    page.locator("[name=password]").fill(re.search(r"password (\S+)", embedded.output("demo"))[1])
    page.keyboard.press("Enter")
    expect(page.get_by_text(re.compile(r"[3-9] of \d+ incidents acknowledged"))).to_be_visible()
    demo.terminate()
    assert demo.wait() == 0
    assert not is_listening(embedded.port)
    assert not (embedded.home / "tocsin.sqlite3").exists()
