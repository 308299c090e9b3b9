from math import inf
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alerts.facts.catalog.lineage import names_below, walk
from alerts.facts.catalog.subjects import Subject, folded
from alerts.routing.rules import trigger_inputs, wording
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.models import Rule
from alerts.routing.rules.rule_set import RuleSet
from alerts.routing.rules.spec import Parts

FAILED = trigger_inputs.of_run("failed")


def subject(name="fin_orders", type="pipeline", owners=(), domain="", tags=()):
    return Subject(1, type, name, folded([name]), folded(owners), folded([domain]), folded(tags))


def rule(sources=("pipeline",), **fields):
    return Rule(name="r", sources=list(sources), destinations=[{"internal": "admins"}], **fields)


FINANCE = rule(
    filters=[{"name": ["fin_*"]}, {"name": ["fin_tmp_*"], "include": False}],
    triggers=[{"pipeline_status": ["failed"]}],
)


@pytest.mark.parametrize(
    ("asset", "trigger_input", "matched", "reason"),
    [
        (
            subject("FIN_orders"),
            FAILED,
            True,
            "Pipeline is among its asset types, FIN_orders passes its filters, "
            "and Pipeline Status (Failed) triggers it.",
        ),
        (subject(type="table"), FAILED, False, "Table is not among its asset types (Pipeline)."),
        (subject("hr"), FAILED, False, 'hr does not pass the filter "entity name is fin_*".'),
        (
            subject("fin_tmp_1"),
            FAILED,
            False,
            'fin_tmp_1 is excluded by the filter "entity name is fin_tmp_*".',
        ),
        (
            subject(),
            trigger_inputs.of_run("successful"),
            False,
            "It is triggered by Pipeline Status (Failed), and this was Pipeline Status (Successful).",
        ),
        (
            subject(),
            trigger_inputs.of_run("failed", True),
            False,
            "The orchestrator will retry it, so no rule sees it.",
        ),
    ],
)
def test_a_verdict_names_what_decided_it(asset, trigger_input, matched, reason):
    assert Matcher(FINANCE).verdict(asset, trigger_input) == (matched, reason)


@pytest.mark.parametrize("status", ["failed", "aborted", "running_error", "partial_success"])
def test_failed_covers_the_four_alerting_statuses(status):
    assert Matcher(FINANCE).verdict(subject(), trigger_inputs.of_run(status)).matched


def test_a_check_that_could_not_run_fires_like_a_failed_one_but_not_the_reverse():
    def fires(trigger, status):
        matcher = Matcher(rule(["test_case"], triggers=[{"test_case_status": [trigger]}]))
        return matcher.fires_on(trigger_inputs.of_event("test_result", status))

    assert fires("failed", "aborted")
    assert fires("aborted", "aborted")
    assert not fires("aborted", "failed")


def test_values_are_alternatives_and_every_including_filter_must_hold():
    matcher = Matcher(rule(filters=[{"tag": ["gold", "pii"]}, {"owner": ["Data Team"]}]))
    assert matcher.covers(subject(tags=["PII"], owners=["data team"]))
    assert not matcher.covers(subject(tags=["pii"]))
    assert not matcher.covers(subject(owners=["data team"]))


def test_a_source_that_no_trigger_applies_to_never_fires():
    matcher = Matcher(rule(["pipeline", "table"], triggers=[{"pipeline_status": []}]))
    verdict = matcher.verdict(subject(type="table"), trigger_inputs.of_event("table_metrics"))
    assert verdict == (False, "None of its triggers applies to the source Table.")


def test_a_name_with_brackets_matches_itself():
    assert Matcher(rule(filters=[{"name": ["[dbo].[orders]"]}])).covers(subject("[dbo].[orders]"))


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert not Matcher(rule(filters=[{"name": ["*a" * 240 + "*b"]}])).covers(subject("a" * 500))


words = st.text("ab_", min_size=1, max_size=4)
patterns = st.text("abA_*?[]!", min_size=1, max_size=5)
filters = st.one_of(
    *(
        st.fixed_dictionaries({by: st.lists(values, min_size=1, max_size=2), "include": st.booleans()})
        for by, values in (("name", patterns), ("name", words), ("tag", words), ("owner", words))
    ),
    st.fixed_dictionaries({"bot": st.booleans()}),
)
triggers = st.lists(st.sampled_from([{"metric_updates": []}, {"schema_changes": ["added"]}]), max_size=1)
rules = st.builds(rule, st.just(["table"]), filters=st.lists(filters, max_size=3), triggers=triggers)
assets = st.builds(
    subject, words, st.just("table"), st.lists(words, max_size=2), tags=st.lists(words, max_size=2)
)


@given(st.lists(rules, max_size=12), st.lists(assets, min_size=5, max_size=20), st.booleans())
def test_the_index_finds_exactly_the_rules_that_match_one_by_one(some_rules, some_assets, by_bot):
    rule_set, trigger_input = RuleSet(some_rules), trigger_inputs.of_event("table_metrics", by_bot=by_bot)
    for asset in some_assets:
        expected = [matcher for matcher in rule_set.matchers if matcher.verdict(asset, trigger_input).matched]
        assert list(rule_set.matching(asset, trigger_input)) == expected


def test_of_a_thousand_rules_only_those_that_could_match_are_tried(monkeypatch):
    shapes = ["job_{}_*", "*_{}_daily", "*_{}_*", "job_{}_daily"]
    rule_set = RuleSet(
        rule(filters=[{"tag": ["prod"]}, {"name": [shapes[n % 4].format(n)]}]) for n in range(1000)
    )
    tried = []
    monkeypatch.setattr(Matcher, "stopped_by", lambda self, *_: tried.append(self))
    for n in range(100, 104):
        rule_set.matching(subject(f"job_{n}_daily", tags=["prod"]), FAILED)
    assert tried == rule_set.matchers[100:104]


def test_lineage_is_walked_by_the_shortest_path_and_a_cycle_ends():
    links = {1: [2, 3], 2: [3], 3: [4], 4: [1, 5]}
    assert walk(links, [1], 2) == {1: (0, 1), 2: (1, 1), 3: (1, 1), 4: (2, 1)}
    assert walk(links, [1, 3], inf)[5] == (2, 3)


@given(
    st.dictionaries(st.integers(0, 7), st.lists(st.integers(0, 7))),
    st.dictionaries(st.integers(0, 7), st.lists(st.sampled_from("abc"))),
    st.sampled_from([0, 1, 2, inf]),
)
def test_each_start_of_a_storm_reaches_the_names_that_it_would_alone(links, names_of, depth):
    for start, found in names_below(links, range(8), names_of, depth).items():
        reached = walk(links, [start], depth)
        assert found.keys() == {name for pk in reached for name in names_of.get(pk, ())}
        for name, (distance, bearer) in found.items():
            ways = {pk: steps for pk, (steps, _) in reached.items() if name in names_of.get(pk, ())}
            assert distance == ways[bearer] == min(ways.values())


def test_a_storm_along_a_chain_is_walked_once_for_each_name_and_a_lone_failure_once(monkeypatch):
    chain, walks = {pk: [pk + 1] for pk in range(500)}, Mock(wraps=walk)
    monkeypatch.setattr("alerts.facts.catalog.lineage.walk", walks)
    names_below(chain, range(500), {pk: [f"team {pk % 3}"] for pk in chain}, inf)
    assert walks.call_count == 3
    names_below(chain, [0], {pk: [f"team {pk}"] for pk in chain}, inf)
    assert walks.call_count == 3 + 1


def test_a_rule_is_restated_in_a_sentence():
    parts = Parts.of(FINANCE).stored() | {
        "destinations": [{"channel": "tickets"}, {"internal": "owners", "downstream": 2}]
    }
    assert wording.sentence(Parts(**parts)) == (
        "On Pipeline Status (Failed) of any Pipeline whose entity name is fin_*, unless its entity name "
        "is fin_tmp_*, notify tickets and Owners (also 2 steps downstream)."
    )
