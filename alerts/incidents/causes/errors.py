"""Which errors say enough to tie two workflows together."""

import builtins
import re

from alerts.common.signature import error_pattern

_WORD = re.compile(r"[^\W\d][\w.-]*\w")
_FEWEST_WORDS = 2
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


def telling_pattern(error: str) -> str:
    """The error apart from ids, times and paths; nothing if unrelated jobs could well fail with it."""
    pattern = error_pattern(error)
    return pattern if len(set(_WORD.findall(pattern)) - _SAYS_NOTHING) >= _FEWEST_WORDS else ""
