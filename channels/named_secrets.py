"""Secrets that stand after their name, as in `password=…`, `"token": "…"` and `--api-key …`."""

import re
from collections.abc import Iterator

from channels.possessive import compile_pattern

Span = tuple[int, int]

_PASSWORD = r"pass(?:word|wd|phrase|code)|pwd|(?<=[_-])(?:pass|pw)|\bpass(?==(?!\d++\b))"
# Tables have such keys too.
_COLUMN_KEY = "account|license|routing|integration|subscription|master|app|application|client"
_KEY = f"api|access|secret|private|signing|encryption|fernet|auth|{_COLUMN_KEY}"
_MAY_BE_COLUMN = compile_pattern(rf"(?:{_COLUMN_KEY})[ _.-]?key", re.IGNORECASE)
NAME_HINTS = ["pass", "pwd", "_pw", "-pw", "secret", "token", "credential", "_auth"]
NAME_HINTS += [f"{kind}{gap}key" for kind in _KEY.split("|") for gap in ("", *" _.-")]
_NAME = compile_pattern(
    rf"(?:(?P<password>{_PASSWORD})|secret|token|credentials?|(?:{_KEY})[ _.-]?key|(?<![a-z])_auth"
    r"|account\.key\.[\w.]{1,100}+)"  # Hadoop's name for an Azure key ends in the host
    r"(?:_(?:\d{1,2}|base|value|prod|production|staging|dev|test|old|new))?"
    r"""(?P<closed>\\{0,3}['"]\]?|\])?"""
    r"(?P<sign>[ \t]{0,20}(?:=>|:=|=(?!=))[ \t]?|[ ]?:[ \t]{0,20}|,[ ]?|[ ])",
    re.IGNORECASE,
)
_NAME_START = compile_pattern(r"[\w.-]{0,60}\Z")
_QUOTED = compile_pattern(
    r"""(?:[bruN]|Secret\w{0,5}\()?(?P<quote>\\{0,3}['"])(?P<value>(?:''(?=\w)|(?!(?P=quote))\\?.)*+)"""
)
_BRACED = compile_pattern(r"\{(?P<value>[^\s{}\"'][^{}\n]*+)\}(?=;|['\"]?$)", re.MULTILINE)  # ODBC
# A separator is part of the value unless another setting follows it.
_BARE = compile_pattern(
    r"""(?P<value>(?:[^\s&;,"'\\]|\\(?![n"'])|[&;,](?![\w. -]{1,40}=|[\s"']|$)|["'](?=\w))++)"""
)
_LONG_WORD = 12
_SHORTEST_KEY = 16
_LOOK_AHEAD = 200  # enough of a value to judge it by

_NO_SECRET = compile_pattern(
    r"none|null|nil|true|false|yes|no|undefined|required|missing|expired|invalid|failed|empty|str|string"
    r"|[*?.]+|x{3,}|%s|%\(\w+\)s|\$[a-z_]+|\$\d|\$?\{\{.*|\$\{.*|\$\(.*|<[\w -]+>|\[hidden.*",
    re.IGNORECASE,
)
# A line of source in a traceback.
_CODE = compile_pattern(
    r"(?:self|os|args|settings|config|conf|cfg|conn|creds)\.[A-Za-z_.]+|"
    r"[a-z]*+[_.][a-z_.]*+[(\[]\D*|[a-z]+[(\[]"
)
_NOT_A_CREDENTIAL = compile_pattern(
    r"(?:page|next|continuation|sync|idempotency|request|max|num|start|end)[_-]?token$|^(?:old)?pwd=/", re.I
)
_WORDS = compile_pattern(r"(?:[A-Z]?[a-z]++[._/-]?|[A-Z]++[._/-]?)++")
_RANDOM = compile_pattern(r"(?=[^\d]*+\d)(?=[^A-Za-z]*+[A-Za-z]).*?[A-Za-z0-9]{8}")
_ENDS_THERE = compile_pattern(r"[ \t]*+(?:$|[,;})]|[\w.-]{1,40}[:=])", re.MULTILINE)


def named_secrets(text: str) -> Iterator[Span]:
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        if name["sign"].strip() in ("", ",") and "--" not in text[max(0, name.start() - 40) : name.start()]:
            continue
        for form in (_QUOTED, *([_BRACED] if name["password"] else []), _BARE):
            if glimpse := form.match(text, position, position + _LOOK_AHEAD):
                if _is_secret(text, name, glimpse):
                    start, position = (form.match(text, position) or glimpse).span("value")
                    yield start, (start + len(_bare(text[start:position])) if form is _BARE else position)
                break


def _bare(value: str) -> str:
    """Without the brackets and the full stop of the text around it."""
    return value.rstrip(")]}>.")


def _is_secret(text: str, name: re.Match[str], found: re.Match[str]) -> bool:
    before = text[max(0, name.start() - 60) : name.start()]
    prefix = start.group() if (start := _NAME_START.search(before)) else ""
    whole_name = prefix + text[name.start() : name.start("closed" if name["closed"] else "sign")]
    sign, is_bare = name["sign"].strip(), found.re is _BARE
    value = _bare(found["value"]) if is_bare else found["value"]
    if not value or _NO_SECRET.fullmatch(value) or _NO_SECRET.fullmatch(found["value"]):
        return False
    if _NOT_A_CREDENTIAL.search(whole_name) or _NOT_A_CREDENTIAL.search(f"{whole_name}={value[0]}"):
        return False
    is_own_name = value.rpartition(".")[2] == whole_name.rpartition(".")[2]  # as in `a.token=b.token`
    if is_bare and (is_own_name or value[0] in "{[" or _CODE.fullmatch(value)):
        return False
    if _MAY_BE_COLUMN.match(name.group()) and len(value) < _SHORTEST_KEY and not _RANDOM.match(value):
        return False
    if whole_name.lower().endswith(("credential", "credentials")):  # often a path, a name or a longer text
        return bool(_RANDOM.match(value)) and not any(mark in value for mark in "/=")
    if sign in ("", ","):
        is_option = prefix.startswith("--") and not prefix.startswith(("--no-", "--ask-"))
        is_word = is_bare and value in ("is", "must", "or", "and", "to", "option", "flag", "argument")
        return is_option and bool(sign) == bool(name["closed"]) and value[0] != "-" and not is_word
    if name["sign"] == "=" or (not is_bare and (sign != ":" or name["closed"])):
        return True
    if name["sign"] == ":" and not name["closed"] and is_bare:  # as in an ARN, or `struct<token:string>`
        return bool(name["password"]) and _is_no_prose(value) and ":" not in value
    return _is_secret_in_prose(text, name, found, value, before.removesuffix(prefix))


def _is_secret_in_prose(text: str, name: re.Match[str], found: re.Match[str], value: str, lead: str) -> bool:
    """After `password: ` may come a password, or what is wrong with one, or the error of a step so named."""
    if value.endswith(":"):
        return False
    starts_line = not lead.rpartition("\n")[2].strip(" \t-")
    is_quoted = found.re is not _BARE
    ends_there = is_quoted or bool(_ENDS_THERE.match(text, found.end()))
    is_setting = starts_line and ends_there and not value.endswith(("Error", "Exception"))
    if name["password"]:
        return is_quoted or is_setting or (_is_no_prose(value) and (ends_there or not value.isdigit()))
    return bool(_RANDOM.match(value)) or (is_setting and (len(value) >= _LONG_WORD or _is_no_prose(value)))


def _is_no_prose(value: str) -> bool:
    return len(value) >= 4 and not _WORDS.fullmatch(value) and not value.startswith(("(", "/"))
