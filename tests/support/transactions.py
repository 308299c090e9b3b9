from contextlib import contextmanager

from django.db import transaction


@contextmanager
def undone():
    """Rolled back at its end. Like the transaction around a test, it does not count for the locks' order."""
    block = transaction.atomic()
    block._from_testcase = True
    with block:
        yield
        transaction.set_rollback(True)
