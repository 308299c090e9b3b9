from datetime import UTC, date, datetime, timedelta

from django.template import Context, Template
from django.utils import timezone
from playwright.sync_api import expect

from alerts.web.charts.figures import SECONDS, Bars, Line, Mark, Point, Stack, thinned
from tests.support.browser import PHONE, assert_accessible, assert_fits_width

START = datetime(2026, 3, 3, 23, 30, tzinfo=UTC)
MARKUP = "</script><b>x</b>"


def drawn(*figures):
    with timezone.override("Asia/Tokyo"):
        template = Template("{% load charts %}{% for figure in figures %}{% chart figure %}{% endfor %}")
        return template.render(Context({"figures": figures}))


def test_an_empty_figure_draws_nothing():
    assert drawn(Line("Rows", []), Bars("Runs", [], [Stack("Failed", [])])).strip() == ""


def test_thinning_keeps_marked_points():
    points = [Point(START + timedelta(minutes=n), n, tone="bad" * (n == 1234)) for n in range(5000)]
    assert points[1234] in thinned(points)
    assert len(thinned(points)) <= 1001


def test_lines_and_bars_are_drawn_and_listed_in_the_readers_zone(visit, admin_user):
    days = [START + timedelta(days=n) for n in range(30)]
    rows = [Point(at, 9994.548 + n, 9000.2, 11000.7) for n, at in enumerate(days)]
    rows[-1] = rows[-1]._replace(value=4100, tone="bad", note=MARKUP)
    html = drawn(
        Line("Volume", rows, "rows"),
        Line("Gaps", [Point(at, 86_400, high=93_600) for at in days], SECONDS, [Mark(days[-1], "Late")]),
        Bars(
            "Runs",
            [date(2026, 3, 3), START],
            [Stack("Passed", [4, 1], "good"), Stack(MARKUP, [0, 2])],
            "runs",
        ),
    )
    page = visit("/patterns/", admin_user)
    page.set_viewport_size(PHONE)
    page.evaluate("html => htmx.swap('#page-content', html, {swapStyle: 'innerHTML'})", html)
    page.wait_for_function("() => Object.keys(Chart.instances).length === 3")
    for summary in page.get_by_text("Show as a table").all():
        summary.click()
    volume, gaps, runs = (table.locator("tbody tr") for table in page.locator(".t-chart table").all())
    expect(volume.first.locator("td")).to_have_text(
        ["Thu 2 Apr, 08:30", "4,100 rows", "9,000 to 11,001", MARKUP]
    )
    expect(gaps.last.locator("td")).to_have_text(["Wed 4 Mar, 08:30", "1d", "up to 1d 2h", ""])
    expect(runs.last.locator("td")).to_have_text(["Wed 4 Mar, 08:30", "1 run", "2 runs"])
    ticks = page.evaluate("Object.values(Chart.instances)[0].scales.x.ticks.map((tick) => tick.value)")
    assert {datetime.fromtimestamp(tick / 1000, UTC).hour for tick in ticks} == {15}  # midnight in Tokyo
    assert_fits_width(page)
    assert_accessible(page)
