import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Alert
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.replay import replay
from alerts.insight.explain.chain import Conclusion
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import MAX_RESULTS, Question
from alerts.insight.overview.unheard import shortfalls
from alerts.routing.rules.models import Rule
from tests.support.builds import build
from tests.support.factories import deliver, make_user, report, report_events, subscribe
from tests.support.rules import HOOK, make_hook, make_rule, result

pytestmark = pytest.mark.django_db
FAILED = [{"build_status": ["failed"]}]


def answers(name):
    return [one.answer for one in explain(Question(workflow=name), lambda permission: True)[1]]


def test_explain_answers_for_a_broken_table_and_a_skipped_one(http_receiver):
    make_hook(http_receiver)
    make_rule("Tables", ["table"], triggers=FAILED)
    report_events(result(status="success", table="a"))
    report(build(failed=["a"], skipped=["b"]))
    deliver()
    assert [answer.outcome for answer in answers("a")] == [Conclusion.SENT]
    [skipped] = answers("b")
    assert (skipped.outcome, "only if a rule asks" in skipped.because) == (Conclusion.NO_ALERT, True)


def test_explain_says_that_a_broken_table_will_be_retried():
    report(build(failed=["a"], will_retry=True))
    assert [answer.outcome for answer in answers("a")] == [Conclusion.WILL_RETRY]


def test_explain_takes_a_run_first_and_only_some_of_its_tables():
    report(build(failed=[f"t{n}" for n in range(30)]))
    found = explain(Question(workflow="nightly"), lambda permission: True)[1]
    assert (found[0].title, len(found)) == ("nightly failed", 1 + MAX_RESULTS)


def test_a_backtest_finds_skipped_tables_that_no_rule_had_asked_for(http_receiver):
    make_hook(http_receiver)
    report(build(failed=["a"], skipped=["b", "c"]))
    rule = Rule(name="New", sources=["table"], triggers=[{"build_status": ["skipped"]}], destinations=[HOOK])
    history = History(timezone.now())
    plan = Plan(history, rule)
    assert [len(sent.notices) for sent in replay(history, Excerpt(history, plan), plan)] == [2]


def test_overview_lists_a_table_whose_rule_comes_to_nobody(http_receiver):
    def listed():
        found = shortfalls(now := timezone.now())
        for asset in found.unheard:  # a page asks only about those that it shows
            assert [one.id for one in shortfalls(now, among=[asset.id]).unheard] == [asset.id]
        return [[one.name for one in some] for some in (found.unheard, found.partly_heard)]

    report(build(built=["a"]))
    assert listed() == [["nightly"], []]
    make_rule("Owners", ["table"], [{"internal": "owners"}], triggers=FAILED)
    report(build(built=["elsewhere"]) | {"environment": "staging"})
    assert listed() == [["a", "nightly"], []]
    subscribe("nightly", make_hook(http_receiver))
    assert listed() == [[], ["a"]]


def test_the_pages_have_the_whole_error_and_what_was_skipped(client):
    client.force_login(make_user())
    report(build(failed={"a": "Bad int64 value: <Ana>"}, skipped=["below"]))
    alert = Alert.objects.get(asset__name="a")
    for url in (alert.get_absolute_url(), alert.incident.get_absolute_url()):
        page = client.get(url).content.decode()
        assert ("Bad int64 value: &lt;Ana&gt;" in page, "below" in page) == (True, True)
