"""`tocsin completion`. The scripts read a command's options from its help, so those never go stale."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser

from config.client.commands import COMMANDS, available

_OPTIONS = "--help 2>/dev/null | grep -E '^  -' | sed -E 's/^  //; s/  .*//' | grep -oE -e '--[a-z][a-z-]*'"
_BASH = """\
_tocsin() {{
  local word=${{COMP_WORDS[COMP_CWORD]}}
  COMPREPLY=()
  if [[ $COMP_CWORD -eq 1 ]]; then
    COMPREPLY=($(compgen -W '{names}' -- "$word"))
  elif [[ $word == -* && " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *" -- "* ]]; then
    COMPREPLY=($(compgen -W "$("$1" "${{COMP_WORDS[1]}}" {options})" -- "$word"))
  fi
}}
complete -o default -F _tocsin tocsin"""
_ZSH = """\
_tocsin() {{
  local -a known=({described})
  if (( CURRENT == 2 )); then
    _describe command known
  elif [[ $PREFIX == -* && ${{words[(i)--]}} -ge $CURRENT ]]; then
    compadd -- $("$words[1]" "$words[2]" {options})
  else
    _files
  fi
}}
compdef _tocsin tocsin"""
_FISH = """\
function __tocsin_options
    set -l words (commandline -opc)
    contains -- -- $words; or $words[1] $words[2] {options}
end
complete -c tocsin -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' \\
    -a '(__tocsin_options)'
{lines}"""
SCRIPTS = {"bash": _BASH, "zsh": _ZSH, "fish": _FISH}


def main(arguments: list[str]) -> int:
    parser = ArgumentParser(
        "tocsin completion",
        description=COMMANDS["completion"].summary,
        epilog='In ~/.bashrc: eval "$(tocsin completion bash)"',
    )
    parser.add_argument("shell", choices=SCRIPTS)
    script = SCRIPTS[parser.parse_args(arguments).shell]
    summaries = {name: command.summary for name, command in available(COMMANDS).items()}
    print(
        script.format(
            options=_OPTIONS,
            names=" ".join(summaries),
            described=" ".join(shlex.quote(f"{name}:{summary}") for name, summary in summaries.items()),
            lines="\n".join(
                f"complete -c tocsin -f -n __fish_use_subcommand -a {name} -d {shlex.quote(summary)}"
                for name, summary in summaries.items()
            ),
        )
    )
    return 0
