import pytest

from alerts.incidents.alerts.models import Alert
from alerts.web.alerts.admin import AlertAdmin, AlertList
from tests.support.factories import make_user, report, run

pytestmark = pytest.mark.django_db
PAGE = "/admin/inbox/alert/"


@pytest.fixture(autouse=True)
def _five_alerts_of_which_four_are_a_short_list(client, monkeypatch):
    monkeypatch.setattr(AlertAdmin, "list_per_page", 2)
    monkeypatch.setattr(AlertList, "longest_short", 4)
    for name in "bdac":
        report(run(name))
    report(run("e", "aborted"))
    client.force_login(make_user())


def shown(response):
    return "".join(alert.title[0] for alert in response.context["cl"].result_list)


@pytest.mark.parametrize(
    ("query", "names"), [("", "ca"), ("o=1", "ab"), ("o=1&p=2", "cd"), ("o=-1", "dc"), ("o=1&q=b+fail", "b")]
)
def test_a_short_list_is_sorted_and_paged(client, query, names):
    assert shown(client.get(f"{PAGE}?severity__exact=critical&{query}")) == names


def test_a_short_list_is_selected_across_its_pages(client):
    page = f"{PAGE}?severity__exact=critical"
    assert "Select all 4" in client.get(page).text
    client.post(page, {"action": "acknowledge", "select_across": 1, "_selected_action": 1, "index": 0})
    assert [alert.title for alert in Alert.objects.filter(state="open")] == ["e was aborted"]


def test_a_long_list_is_newest_first_and_says_how_to_sort_it(client):
    page = client.get(f"{PAGE}?o=1")
    assert (shown(page), "Filter the list to 4 alerts" in page.text) == ("ec", True)
    assert shown(client.get(PAGE + page.context["cl"].older_url)) == "ad"
