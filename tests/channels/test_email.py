"""What a mail says."""

import csv
import io
import re

import pytest
from django.utils.html import strip_tags

from channels.providers.email.compose import compose
from channels.spreadsheet import safe_cell
from tests.support.messages import failure, failures, finding, message, traceback

COLUMNS = ["ID", "Workflow Name", "Metadata ID", "Status", "Start Date", "End Date", "Error"]
HOSTILE = "=1+1 @everyone <!channel> <b>"


@pytest.fixture
def mail_of(line_to):
    line = line_to("email")

    def mail_of(message):
        line.send(message)
        return line.receiver.messages[-1]

    return mail_of


def html_of(mail):
    return mail.get_body(["html"]).get_content()


def table_of(mail):
    rows = re.findall(r"<tr.*?</tr>", html_of(mail), re.DOTALL)
    return [[strip_tags(cell) for cell in re.findall(r"<t[dh]\b.*?</t[dh]>", row, re.DOTALL)] for row in rows]


def attachments_of(mail):
    return {
        part.get_filename(): list(csv.reader(io.StringIO(part.get_payload(decode=True).decode("utf-8-sig"))))
        for part in mail.walk()
        if part.get_filename()
    }


def test_the_table_has_a_row_per_run_in_the_recipients_time_zone(mail_of):
    mail = mail_of(message(failures(2, traceback("ValueError: no rows")), timezone="Europe/Rome"))
    times = ["2027-01-02 03:00:10 CET", "2027-01-02 03:03:10 CET"]

    assert mail["Subject"] == "Job Failure Alert - 2 Failed Jobs"
    assert (mail["To"], mail.recipients) == ("ana@example.com", ["ana@example.com"])
    assert table_of(mail) == [
        COLUMNS,
        ["2027-01-02T02:01", "load_orders_1", "4711", "Failed", *times, "ValueError: no rows"],
        ["2027-01-02T02:02", "load_orders_2", "4712", "Failed", *times, "ValueError: no rows"],
    ]
    assert "Traceback (most recent call last)" in html_of(mail)
    assert times[1] in mail.get_body(["plain"]).get_content()
    assert not attachments_of(mail)


@pytest.mark.parametrize(
    ("count", "error"), [(300, traceback()), (90, "KeyError: " + "注文" * 1000)], ids=["many", "wide"]
)
def test_rows_that_outgrow_the_mail_are_all_attached(count, error, mail_of):
    mail = mail_of(message(failures(count, error)))
    header, *rows = attachments_of(mail)["failed-jobs.csv"]

    assert len(mail.get_body(["html"]).as_bytes()) < 90_000
    assert f"and {count - len(table_of(mail)) + 1} more" in html_of(mail)
    assert header == COLUMNS
    assert [(row[1], row[6]) for row in rows] == [(f"load_orders_{n + 1}", error) for n in range(count)]


def test_long_errors_are_shortened_to_keep_the_attachment_deliverable():
    mail = compose(message(failures(500, traceback(size=30_000))), "tocsin@example.com")
    [attachment] = mail.attachments

    assert len(attachment.as_bytes()) < 5_000_000
    assert attachment.get_payload(decode=True).count(b"KeyError: 'id'") == 500


def test_outside_text_stays_text_in_the_page_and_the_spreadsheet(mail_of):
    mail = mail_of(message([failure(n, name="<i>load", error=HOSTILE, notes=["<u>"]) for n in range(150)]))

    assert "=1+1 @everyone &lt;!channel&gt; &lt;b&gt;" in html_of(mail)
    assert not re.search("<[iu]>", html_of(mail))
    assert attachments_of(mail)["failed-jobs.csv"][1][6] == f"'{HOSTILE}"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "\r=1", "\0=1"])
def test_a_cell_cannot_start_a_formula(text):
    assert safe_cell(text).startswith("'")


def test_an_ordinary_cell_is_left_as_it_is():
    assert [safe_cell(value) for value in ("a=b", 7, None)] == ["a=b", "7", ""]


def test_other_alerts_get_a_table_of_their_own(mail_of):
    table = table_of(mail_of(message([finding(1), failure(2, state="resolved")])))

    assert table[1][3] == "Failed (recovered)"
    assert table[2:] == [
        ["ID", "Alert", "Asset", "Severity", "Time", "Details"],
        [
            "1",
            "not_null_id failed on shop.orders",
            "shop.orders",
            "Warning",
            "2027-01-02 02:03:10 UTC",
            "12 rows have no id.",
        ],
    ]


def test_a_templates_body_stays_text_and_replaces_the_table(mail_of):
    mail = mail_of(message(body="<b>Late</b>\n.\nCall us"))

    assert "&lt;b&gt;Late&lt;/b&gt;<br>.<br>Call us" in html_of(mail)
    assert not table_of(mail)


def test_a_plain_mail_is_text_alone(mail_of):
    mail = mail_of(message(failures(300), plain=True))

    assert mail.get_content_type() == "text/plain"
    assert "and 280 more" in mail.get_content()


def test_the_message_id_is_the_same_on_a_retry_and_differs_otherwise(mail_of):
    messages = [message(), message(), message(id="msg_2"), message(address="bo@example.com")]
    first, retry, *others = (mail_of(each)["Message-ID"] for each in messages)

    assert first == retry
    assert len({first, *others}) == 3


@pytest.mark.parametrize("subject", ["x" * 1500, "注文" * 800, "a\r\nBcc: eve@example.com"], ids=ascii)
def test_any_subject_is_one_short_header(subject, mail_of):
    mail = mail_of(message(subject=subject))

    assert len(mail["Subject"].strip()) <= 150
    assert (mail["Bcc"], mail["Auto-Submitted"]) == (None, "auto-generated")


def test_the_page_fits_a_phone_and_a_narrow_window(page):
    items = [failure(1, name="x" * 120, error=traceback(code="y" * 300)), finding(2)]
    page.set_content(compose(message(items), "tocsin@example.com").alternatives[0].content)

    for width in (360, 1010):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("td").first.bounding_box()["width"] > 100


@pytest.mark.parametrize("name", ["=?utf-8?q?all_is_well?=", "=?utf-8?b?b2s=?= è " + "long " * 20 + "name"])
def test_a_subject_that_looks_encoded_is_shown_as_typed(mail_of, name):
    assert mail_of(message(subject=f"{name} failed"))["Subject"].lstrip() == f"{name} failed"
