"""Helpers that describe what changed."""

import re
from collections import defaultdict, deque
from difflib import SequenceMatcher
from typing import Any

from ..markup import EMPHASIS, escape_text
from ..run import Rendering
from ..values import Formatted, as_data, as_list, as_text, field, within_limit
from .registry import helper

_WORD = re.compile(r"\S+\s*|\s+")
_MOST_WORDS_COMPARED = 1_000  # comparing takes quadratic time or worse


@helper("textDiff old new", "The new text with removed and added words marked. Options: delTag, insTag.")
def text_diff(run: Rendering, options: dict[str, Any], old: Any, new: Any) -> Formatted:
    before, after = (_WORD.findall(within_limit(as_text(text))) for text in (old, new))
    run.steps -= len(before) + len(after)
    run.check_limits()
    tags = {"-": _tag(options.get("delTag"), "s"), "+": _tag(options.get("insTag"), "b")}
    text, html = [], []
    changes = [(sign, "".join(words)) for sign, words in _compare(before, after) if words]
    for position, (sign, phrase) in enumerate(changes, 1):
        words = phrase.rstrip()
        space = phrase[len(words) :] or (" " if position < len(changes) else "")
        if sign and words:
            text.append(f"[{sign}{words}{sign}]{space}")
            html.append(f"<{tags[sign]}>{escape_text(words)}</{tags[sign]}>{escape_text(space)}")
        else:
            text.append(words + space)
            html.append(escape_text(words + space))
    return Formatted("".join(text), "".join(html))


def _tag(wanted: Any, default: str) -> str:
    name = as_text(wanted).strip("<>").lower()
    return name if name in EMPHASIS else default


def _compare(before: list[str], after: list[str]) -> list[tuple[str, list[str]]]:
    """Runs of words, each signed "-", "+" or "". A long changed middle counts as replaced whole."""
    old, new = [word.strip() for word in before], [word.strip() for word in after]
    start = _common_length(old, new)
    end = _common_length(old[start:][::-1], new[start:][::-1])
    old_part, new_part = slice(start, len(old) - end), slice(start, len(new) - end)
    removed, added = before[old_part], after[new_part]
    middle = [("-", removed), ("+", added)]
    if max(len(removed), len(added)) <= _MOST_WORDS_COMPARED:
        middle = []
        for action, a, b, c, d in SequenceMatcher(None, old[old_part], new[new_part]).get_opcodes():
            middle += [("", added[c:d])] if action == "equal" else [("-", removed[a:b]), ("+", added[c:d])]
    return [("", after[:start]), *middle, ("", after[new_part.stop :])]


def _common_length(old: list[str], new: list[str]) -> int:
    differences = (position for position, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


@helper(
    "groupEventChanges changeDescription",
    "The lists updates, adds and deletes. A field both deleted and added is one update.",
)
def group_event_changes(description: Any) -> dict[str, list[Any]]:
    data = as_data(description)
    updates, adds, deleted = (
        [change for change in as_list(field(data, key)) if isinstance(change, dict)]
        for key in ("fieldsUpdated", "fieldsAdded", "fieldsDeleted")
    )
    unpaired: dict[str, deque[int]] = defaultdict(deque)
    for position, change in enumerate(adds):
        unpaired[as_text(change.get("name"))].append(position)
    deletes, paired = [], set()
    for change in deleted:
        if positions := unpaired[as_text(change.get("name"))]:
            paired.add(position := positions.popleft())
            updates.append({**change, "newValue": adds[position].get("newValue")})
        else:
            deletes.append(change)
    adds = [change for position, change in enumerate(adds) if position not in paired]
    return {"updates": updates, "adds": adds, "deletes": deletes}


@helper('hasFieldInChanges groups "name"', "Whether the result of groupEventChanges touches the field.")
def has_field_in_changes(groups: Any, name: Any) -> bool:
    changes = (change for key in ("updates", "adds", "deletes") for change in as_list(field(groups, key)))
    return name is not None and any(field(change, "name") == name for change in changes)
