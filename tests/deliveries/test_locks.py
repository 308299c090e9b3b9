from itertools import combinations

import pytest
from django.db import transaction

from deliveries.db import locks
from deliveries.db.locks import DatabaseLock, alerts_lock, outbox_lock

pytestmark = pytest.mark.django_db

LISTED = [lock for lock in vars(locks).values() if isinstance(lock, DatabaseLock)]


def test_any_two_are_taken_in_the_listed_order_only():
    for first, second in combinations(LISTED, 2):
        with first(), second():
            pass
        refusal = pytest.raises(RuntimeWarning, match=f"{first.name} after {second.name}")
        with transaction.atomic(), second(), refusal, transaction.atomic(), first():
            pass


def test_a_lock_counts_until_its_transaction_ends():
    with transaction.atomic():
        with outbox_lock():
            pass
        with pytest.raises(RuntimeWarning, match="alerts after outbox"), transaction.atomic(), alerts_lock():
            pass
    with alerts_lock():
        pass


def test_a_held_lock_may_be_taken_again():
    with alerts_lock(), outbox_lock(), alerts_lock():
        pass
