"""Which errors say enough to tie two workflows together."""

import builtins
import re

from alerts.common.signature import error_pattern, has_exit_code
from channels.text import headline

_WORD = re.compile(r"[^\W\d][\w.-]*\w")
_FEWEST_WORDS = 2
_LONGEST = 500
# Programs that have nothing in common say these: that they failed, or one of the everyday bugs.
_EVERYDAY = """
    an and are as at be been but by can cannot could did due during for from has have if in into is it its no
    non not of on one or out please see than that the this to too was were when while with
    abort aborted all bash cancel canceled cancelled check code command configured container dag dbt detail
    details ended error errors exception exceeded execution exit exited fail failed failing failure failures
    fatal finished flow got internal job killed log logs marked message model more node nodes non-zero nonzero
    occurred pipeline pod process raised received result results retries return returned run running runtime
    script sigint sigkill signal sigterm skipped something stage state status step steps stopped subprocess
    task tasks terminated test tests time timed timeout unexpected unhandled unknown upstream user went
    workflow wrong seconds minutes hours after limit manually python sh airflowexception airflowtasktimeout
    subprocess.calledprocesserror java.lang.nullpointerexception traceback most recent call last
    argument assertion attribute base bool callable char column convert defined dict directory division empty
    errno exist expected expecting file float found get index int invalid iterable key line list literal
    missing name none nonetype null object operand path positional range required rows str string
    caused hidden subscriptable such type unsupported value zero
"""
_SAYS_NOTHING = frozenset(_EVERYDAY.split()) | {
    name.casefold() for name in dir(builtins) if name.endswith("Error") and not name.startswith("Connection")
}

_CLASS = re.compile(r"\b(?:\w+\.)*[A-Z]\w*(?:Error|Exception)\b|\b(?:[a-z]\w*\.)+[A-Z]+[a-z]\w*")
_BUG = re.compile(r"\b(?:Assertion|Attribute|Index|Key|Name|Syntax|Type|Value|ZeroDivision)Error\b")
_URL = re.compile(r"(https?://)(?:[^\s/@]*@)?([^\s/?'\"]+)([^\s?'\"]*)\S*|\burl: (/[^\s?]*)\S*")
_OF_ONE_RESOURCE = re.compile(r"\b(?:40[0345]|409|410|422)\b")  # other statuses speak of the whole host
_PLACE = re.compile(
    r"(?<![\w:/.])(?:[a-z][a-z0-9+]*://|[a-z]:\\|/)[^\s'\",;:)]+"
    r"|(?<![\w./-])(?:\d{1,3}(?:\.\d{1,3}){3}|[a-z][\w-]*(?:\.[a-z][\w-]*)+)(?::\d+)?(?![\w(/])"
)
_NAME = re.compile(
    r"""(?<!\w)['"`]([a-z][\w$-]*)['"`](?!:)|(?<![\w/.])([a-z]+(?:_[a-z0-9]+)+)(?![\w/=:(]|\.\w|['"]:)"""
    r"|\bfor (?:table|schema|relation|database|view) (\w+)"
)
# Every machine has its own.
_LOCAL = re.compile(r"localhost|127\.|/(?:app|bin|dev|opt|proc|tmp|usr|var)\b|.*\.(?:py|sh|sql|java|scala)$")

# A warehouse says these of itself. Any other error that many tables share may be one mistake made many times.
_OF_AN_OUTAGE = re.compile(
    r"\b(?:(?:could not|cannot|can't|unable to|failed to) (?:connect|resolve|translate host|set lock)"
    r"|connection (?:to server|(?:\w+ ){0,2}(?:refused|reset|closed|aborted|lost|timed out|failed))"
    r"|(?:closed the|terminating|lost|too many) (?:connections?|clients)|server has gone away"
    r"|(?:is|been) suspended|cannot be resumed|no active warehouse|service unavailable|network is unreachable"
    r"|is (?:shutting down|starting up|in recovery mode)|authentication (?:failed|token has expired)"
    r"|incorrect username or password|quota exceeded|no space left|disk (?:is )?full)\b",
    re.IGNORECASE,
)


def is_of_an_outage(error: str) -> bool:
    return bool(_OF_AN_OUTAGE.search(error))


def telling_pattern(error: str) -> str:
    """Equal for errors that say the same of the same host, path or table. Empty if they name none.

    Unrelated jobs fail with `Permission denied` or `Database Error` every day.
    """
    pattern = error_pattern(error)
    if not _says_enough(pattern):
        return ""
    line = headline(error)[:_LONGEST]
    text = _CLASS.sub("", line).casefold()
    keeps_paths = _OF_ONE_RESOURCE.search(pattern)
    places = {host + (path + alone if keeps_paths else "") for _, host, path, alone in _URL.findall(text)}
    text = _URL.sub("", text)
    places |= {place.rstrip(".") for place in _PLACE.findall(text)}
    names = set() if _BUG.search(line) else {"".join(name) for name in _NAME.findall(text)} - _SAYS_NOTHING
    named = sorted(one for one in places | names if one and not _LOCAL.match(one))
    return " ".join([pattern, *named]) if named else ""


def may_be_telling(error: str) -> bool:
    """If not, no error with the same signature has a `telling_pattern`."""
    return _says_enough(error_pattern(error))


def _says_enough(pattern: str) -> bool:
    return len(set(_WORD.findall(pattern)) - _SAYS_NOTHING) >= _FEWEST_WORDS and not has_exit_code(pattern)
