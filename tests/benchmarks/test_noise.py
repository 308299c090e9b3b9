from collections import Counter

import pytest

from benchmarks.inside.noise import replay
from benchmarks.month import MIX


@pytest.mark.django_db
@pytest.mark.one_database
def test_in_a_small_teams_two_days_every_problem_is_told_and_every_page_is_closed():
    counts = replay(seed=4, jobs=50, days=2)
    total = sum(map(Counter, counts.values()), Counter())
    assert counts.keys() >= MIX.keys()
    assert total["at the webhook"] == total["failed runs"] > 2 * total["pages"]
    assert total["not paged"] == total["not in chat"] == total["left open"] == 0
    assert total["causes"] > total["wrong causes"] == 0
