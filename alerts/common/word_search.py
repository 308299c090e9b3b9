from collections.abc import Iterable, Sequence

from django.db.models import Q


def every_word(words: Iterable[str], fields: Sequence[str]) -> Q:
    """A condition: each word is in at least one of these fields, in any letter case."""
    return Q(*(Q(*((f"{name}__icontains", word) for name in fields), _connector=Q.OR) for word in words))
