from unittest.mock import Mock

import pytest

from alerts.facts.catalog import subjects
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.models import Rule
from alerts.web.rules.views.form import outlook_of
from tests.support.factories import make_workflow, report_events


@pytest.mark.django_db
@pytest.mark.parametrize("source", ["table", "test_case"])
@pytest.mark.parametrize(("include", "covered"), [(True, 2), (False, 1)])
def test_a_name_filter_ignores_case_and_sees_a_checks_table(source, include, covered):
    result = {"type": "test_result", "test": "unique", "status": "success"}
    report_events(*(result | {"table": table} for table in ("STRASSE", "Orders", "users")))
    rule = Rule(sources=[source], filters=[{"name": ["straß?", "orde?s"], "include": include}])

    outlook = outlook_of(Matcher(rule))

    assert (outlook["known"], outlook["covered"]) == (3, covered)


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("value", "covered", "read"),
    [
        ("load_o*", ["Load_Orders"], 2),
        ("LOAD_USERS", ["load_users"], 2),
        ("strasse*", ["Straße"], 1),
        ("*0%", ["100%"], 2),
        ("[l1]*", ["100%", "Load_Orders", "load_users", "loadxorders"], 5),
    ],
)
def test_only_assets_whose_names_may_match_are_read(monkeypatch, value, covered, read):
    for name in ("Load_Orders", "load_users", "loadxorders", "Straße", "100%"):
        make_workflow(name)
    monkeypatch.setattr(subjects, "Subject", spy := Mock(wraps=subjects.Subject))

    outlook = outlook_of(Matcher(Rule(sources=["pipeline"], filters=[{"name": [value]}])))

    assert (outlook["examples"], spy.call_count) == (covered, read)
