import re

from channels.masking import mask
from channels.text import clean, cut_error

_PREAMBLE = re.compile(r"\A(\w+ Error)(?: in [^\n]*)?\n\s+")


def tidy_message(message: object) -> str:
    """dbt's first line only names the node, and the cause follows it. Make the cause the first line."""
    return cut_error(_PREAMBLE.sub(r"\1: ", mask(clean(str(message or "")))), 2_000)
