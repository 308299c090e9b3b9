"""Names from a project's free text, in a form that the server takes."""

import hashlib
from typing import Any

from channels.text import one_line

LONGEST_LABEL = 200
MOST_LABELS = 100


def label(value: Any) -> str:
    """A long text ends in a digest, to stay unique. A test of accepted values has them all in its name."""
    text = str(value)
    if len(text) > LONGEST_LABEL:
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
        text = f"{text[: LONGEST_LABEL - 9]}_{digest}"
    return text.strip() if text.isprintable() else one_line(text)


def labels(value: Any) -> list[str]:
    """`meta` is free: a name, several with commas, a list, or an owner with an email and a name."""
    if not value:
        return []
    if isinstance(value, dict):
        return labels(value.get("email") or value.get("name"))
    if isinstance(value, list):
        return list(dict.fromkeys(item for part in value for item in labels(part)))[:MOST_LABELS]
    parts = str(value).split(",")[:MOST_LABELS]
    if parts[0].startswith("[") and parts[-1].endswith("]"):  # a list that Jinja has made a text of
        parts = [part.strip(" []\"'") for part in parts]
    return [item for part in parts if (item := label(part))]
