"""A crontab's jobs, each with the settings that are in force on its line."""

from __future__ import annotations

import re
from typing import NamedTuple

from config.client.crontab.times import FIELDS

_SETTING = re.compile(r"""['"]?([A-Za-z_][\w.-]*)['"]?\s*=\s*(.*)""")
_BEFORE_INPUT = re.compile(r"(?:\\.|[^%])*")  # after a bare %, the rest is the command's standard input
_USER = re.compile(r"[a-z_][a-z0-9_.-]*")
_SYSTEM_USERS = {"root", "nobody", "www-data", "postgres", "apache", "ubuntu", "ec2-user"}
_SYSTEM_HEADING = re.compile(r"^\s*#.*\buser(?:-?name)?\s+command", re.MULTILINE | re.IGNORECASE)


class Job(NamedTuple):
    line: int
    times: list[str]
    command: str
    variables: dict[str, str]
    user: str = ""


class CrontabError(Exception):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}.")


def read_jobs(text: str, has_users: bool | None) -> list[Job]:
    """`has_users` is for a system crontab, whose lines name a user before the command. None is to guess."""
    jobs = []
    variables: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, re.split(r"\r\n|[\r\n]", text)), 1):
        if not line or line.startswith("#"):
            continue
        if setting := _SETTING.fullmatch(line):
            value = setting[2]
            is_quoted = len(value) > 1 and value[0] == value[-1] in "'\""
            variables = {**variables, setting[1]: value[1:-1] if is_quoted else value}
            continue
        line = line.removeprefix("-")  # which only keeps the job out of cron's log
        count = 1 if line.startswith("@") else len(FIELDS)
        *times, command = line.split(None, count) or [""]
        if len(times) < count:
            raise CrontabError(number, "expected five time fields and a command, or NAME=value")
        if re.match(r"[*?]\s", command):
            raise CrontabError(number, "there are more than five time fields")
        command = _BEFORE_INPUT.findall(command)[0].replace("\\%", "%").strip()
        jobs.append(Job(number, times, command, variables))
    if has_users is None:
        has_users = _seem_to_have_users(jobs, text)
    return [_with_user(job) for job in jobs] if has_users else jobs


def _seem_to_have_users(jobs: list[Job], text: str) -> bool:
    starts = [job.command.split(None, 1) for job in jobs]
    could = all(len(words) == 2 and _USER.fullmatch(words[0]) for words in starts)
    return could and bool(_SYSTEM_HEADING.search(text) or any(words[0] in _SYSTEM_USERS for words in starts))


def _with_user(job: Job) -> Job:
    words = job.command.split(None, 1)
    if len(words) < 2:
        raise CrontabError(job.line, "a system crontab has a user and then a command")
    return job._replace(user=words[0], command=words[1])
