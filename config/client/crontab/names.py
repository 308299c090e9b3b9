"""What to call a job. Any argument may be a secret, so only a word that is known to be none is used."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

from config.client.crontab.shell import expanded, simple_commands


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


_ASIDES = _any_of(
    r"cd test \[ \[\[ \. source export set umask ulimit sleep echo printf true : mkdir date fi \}"
)
_KEYWORDS = _any_of(r"if then else do ! \{ -- [A-Za-z_]\w*=(?s:.*)")
_WRAPPERS = _any_of(
    "env nice ionice nohup time timeout sudo flock chronic cronic exec command run-one setsid stdbuf runitor"
    r" (?:ba|da|z|k)?sh python[\d.]* php[\d.]* perl ruby node Rscript java uv poetry pipenv bundle npx"
)
# The word after one of these names a task, and tells its jobs apart.
_RUNNERS = _any_of("manage django-admin artisan console rake make dbt npm certbot restic borg run-parts")
_TASK = re.compile(r"[a-z]+(?:[_:.-][a-z]+)*")
_SCRIPT = re.compile(r"[\w./~${}-]+\.(?:sh|bash|py|php|pl|rb|[cm]?js|ts|R|jar)")
_PROGRAM = re.compile(r"[\w./~${}+ -]+")
_NUMBER = re.compile(r"[0-9.]+[smhd]?")
# A token of Tocsin's, or a ping key of Healthchecks', and then a name.
_PING = re.compile(
    r"(?:/ping|hc-ping\.com)/(?:tocsin_[\w-]+|[\w-]{22}|\$\{?\w+\}?|\$\([^)]*\)|[A-Z_]+)"
    r"/([^/?\s$`]+)(?=[/?\s]|$)(?:/(?:\$\?|[^?\s])*)?(?:\?(\S*))?"
)
_ENDINGS = _any_of(r"start fail log \d+")
_DEEPEST = 5


class Identity(NamedTuple):
    name: str
    source: str = ""
    environment: str = ""


def reported_as(command: str, variables: dict[str, str]) -> Identity | None:
    """For a command that pings or uses `tocsin run` already."""
    commands = [[expanded(word, variables) for word in words] for words in simple_commands(command)]
    for words in commands:
        for place, word in enumerate(words[:-1]):
            if PurePosixPath(word).name in ("tocsin", "tocsin.pyz") and words[place + 1] == "run":
                return _run_as(words[place + 2 :], variables)
    for word in (word for words in commands for word in words):
        if (found := _PING.search(word)) and not _ENDINGS.fullmatch(found[1]):
            query = {key: values[-1] for key, values in parse_qs(found[2] or "").items()}
            return _if_plain(unquote(found[1]), query.get("source", ""), query.get("environment", ""))
    return None


def _run_as(arguments: list[str], variables: dict[str, str]) -> Identity | None:
    options, names = {"--environment": variables.get("TOCSIN_ENVIRONMENT", "")}, []
    rest = iter(arguments[: arguments.index("--")] if "--" in arguments else ())
    for word in rest:
        if word.startswith("--"):
            option, has_value, value = word.partition("=")
            options[option] = value if has_value else next(rest, "")
        else:
            names.append(word)
    return _if_plain(names[0], options.get("--source", ""), options["--environment"]) if names else None


def _if_plain(*parts: str) -> Identity | None:
    """What the shell works out at each run cannot be known here."""
    return Identity(*parts) if parts[0].strip() and not re.search("[$`]", "".join(parts)) else None


def name_of(command: str) -> str:
    """After the first program that does the job's work."""
    return re.sub(r"[\W_]+", "_", _first_program(command, 0)).strip("_").lower()[:80] or "job"


def _first_program(command: str, depth: int) -> str:
    return next(filter(None, (_program(words, depth) for words in simple_commands(command))), "")


def _program(words: list[str], depth: int) -> str:
    wrapper, previous = "", ""
    awaits_lock = False
    for place, word in enumerate(words):
        option, previous = previous if previous.startswith("-") and previous != "--" else "", word
        path = PurePosixPath(word)
        if _KEYWORDS.fullmatch(word) and (not option or word == "--"):
            continue
        if wrapper.endswith(("sh", "flock")) and re.fullmatch("-[a-z]*c", option):
            return _first_program(word, depth + 1) if depth < _DEEPEST else ""
        if wrapper.startswith("python") and option == "-m":
            return word
        if wrapper and (word.startswith("-") or _NUMBER.fullmatch(word) or word == "run"):
            continue
        if awaits_lock or (wrapper == "sudo" and option in ("-u", "-g")):
            awaits_lock = False
            continue
        if _WRAPPERS.fullmatch(path.name):
            wrapper, awaits_lock = path.name, path.name == "flock"
            continue
        if _ASIDES.fullmatch(path.name or word) or wrapper == "command":
            return ""
        # After an option, this may be the program or the option's value.
        if not _PROGRAM.fullmatch(word) or (option and not _SCRIPT.fullmatch(word) and "bin/" not in word):
            return wrapper
        name = path.stem if _SCRIPT.fullmatch(word) else path.name
        return f"{name} {_task(name, words[place + 1 :])}"
    return wrapper


def _task(program: str, arguments: list[str]) -> str:
    if not _RUNNERS.fullmatch(program):
        return ""
    if program == "run-parts":
        task = PurePosixPath(arguments[-1]).name if arguments else ""
    else:
        task = next(iter(arguments[1:] if arguments[:1] == ["run"] and program == "npm" else arguments), "")
    return task if _TASK.fullmatch(task) else ""
