"""Enough of the shell's grammar to tell a program from its arguments."""

from __future__ import annotations

import re

# shlex forgets what was quoted, and would take the word after a quoted ";" for a program.
_TOKEN = re.compile(
    r"""(?P<comment>\#.*)|(?P<redirect>[0-9&]?[<>]+[&|]?)|(?P<operator>[;&|()]+)"""
    r"""|(?P<word>(?:'[^']*'?|"(?:\\.|[^"\\])*"?|`[^`]*`?|\$\((?:[^()]|\([^()]*\))*\)?"""
    r"""|\\.?|[^\s;&|()<>'"`\\])+)"""
)
_QUOTED = re.compile(r"""'([^']*)'?|"((?:\\.|[^"\\])*)"?|\\(.)""")
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")


def simple_commands(line: str) -> list[list[str]]:
    """The words of each, unquoted and without redirections."""
    commands: list[list[str]] = [[]]
    is_target = False
    for token in _TOKEN.finditer(line):
        if token.lastgroup == "operator":
            commands.append([])
        elif token.lastgroup == "word" and not is_target:
            commands[-1].append(_QUOTED.sub(lambda part: part[1] or part[2] or part[3] or "", token[0]))
        is_target = token.lastgroup == "redirect"
    return [words for words in commands if words]


def expanded(word: str, variables: dict[str, str]) -> str:
    """Those that the crontab does not set stay as they are."""
    return _VARIABLE.sub(lambda found: variables.get(found[1] or found[2], found[0]), word)
