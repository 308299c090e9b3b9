import pytest

from alerts.rules.matching import Matcher
from alerts.rules.models import Rule
from alerts.rules.views.form import outlook_of
from tests.support.factories import report_events


@pytest.mark.django_db
@pytest.mark.parametrize("source", ["table", "test_case"])
@pytest.mark.parametrize(("include", "covered"), [(True, 2), (False, 1)])
def test_a_name_filter_ignores_case_and_sees_a_checks_table(source, include, covered):
    result = {"type": "test_result", "test": "unique", "status": "success"}
    report_events(*(result | {"table": table} for table in ("STRASSE", "Orders", "users")))
    rule = Rule(sources=[source], filters=[{"name": ["straß?", "orde?s"], "include": include}])

    outlook = outlook_of(Matcher(rule))

    assert (outlook["known"], outlook["covered"]) == (3, covered)
