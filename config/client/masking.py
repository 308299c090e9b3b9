"""What a client masks beyond the usual forms: the user's patterns, and the values of secret variables."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, quote_plus

from channels.masking import PLAIN_KEYS, SHORTEST_SECRET, use_patterns, use_secrets
from config.client.words import say

_SECRET_NAME = re.compile(
    r"PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN(?!IZ)|CREDENTIAL|(?:API|ACCESS|PRIVATE|ACCOUNT)KEY"
    r"|(?:^|_)(?:PASS|PW|PAT|KEYS?|AUTH|WEBHOOK)(?:_|$)|.PWD"
)
# These say something about a secret, or are a table's kind of key.
_OTHER_NAME = re.compile(
    r"_(?:ID|NAME|ARN|FILE|PATH|DIR|FOLDER|PREFIX|TYPE|METHOD|MODE|BACKENDS?|HOST|USER|USERNAME|ENDPOINT|SOCK)$"
    rf"|(?<!WEBHOOK)_UR[IL]$|(?:{PLAIN_KEYS.upper()})_KEYS?$"
)
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]{1,19}|[A-Z]{1,20}")
_PATH = re.compile(
    r"(?:~|\.{1,2})/.*|/[a-z0-9_.-]+(?:/[\w. @-]*)*|[\w./-]+\.(?:json|pem|p8|p12|key|txt|ya?ml)"
)


def prepare_masking() -> None:
    """Call it before the first `mask`."""
    from config.client.environment import client_settings  # not before the job has started

    settings = dict(os.environ)
    with suppress(OSError, RuntimeError):  # there may be no home folder, and the job must keep its status
        settings = client_settings()
    try:
        use_patterns(settings.get("TOCSIN_MASK_PATTERNS", ""))
    except ValueError as error:
        say(f"TOCSIN_MASK_PATTERNS is ignored: {error}.")
    use_secrets(secret_values(settings))


def secret_values(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if _SECRET_NAME.search(name.upper()) and not _OTHER_NAME.search(name.upper()):
            value = value.strip()
            if len(value) >= SHORTEST_SECRET and not (_PLAIN_WORD.fullmatch(value) or _is_path(value)):
                # As it reads in a URL, and in a string that a program quotes.
                encoded = value.encode(errors="replace")
                yield from (value, quote(encoded, safe=""), quote_plus(encoded), repr(value)[1:-1])


def _is_path(value: str) -> bool:
    """One key in 64 starts with a slash too."""
    exists = value.startswith("/") and os.path.exists(value)  # noqa: PTH110 (`Path` may raise)
    return exists or bool(_PATH.fullmatch(value))
