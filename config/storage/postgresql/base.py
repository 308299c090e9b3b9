from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper


class DatabaseWrapper(base.DatabaseWrapper):
    def chunked_cursor(self) -> CursorWrapper:
        """On the server only in a transaction: outside one, a pooler sends each fetch to another session.

        Django's setting for this would hold for backups too, and would build every row before the first.
        """
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()
