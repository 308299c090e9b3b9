"""The commands, options and settings that the manual names exist, though only its blocks are run."""

import io
import re
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from functools import cache

from django.conf import settings
from django.core.management import get_commands, load_command_class

from config.client.commands import COMMANDS
from config.client.dispatch import run_if_client_command
from config.installation import PACKAGES
from tests.support.docs import FENCE, PAGES
from tests.support.programs import ROOT

OPTION = re.compile(r"(?<![\w-])--[a-z][\w-]*")
VARIABLE = re.compile(r"\bTOCSIN_[A-Z_]*[A-Z]\b")
MAKE_PROGRAMS = {"bench": "benchmarks", "chaos": "tests.chaos"}
OPTIONS_OF_OTHER_TOOLS = {"--consume-structured-logs", "--full-refresh", "--empty", "--sample"}


@cache
def tocsin_options(name):
    if name in COMMANDS and COMMANDS[name].module and not COMMANDS[name].only_remote:
        with redirect_stdout(io.StringIO()) as text, suppress(SystemExit):
            run_if_client_command([name, "--help"])
        return set(OPTION.findall(text.getvalue()))
    if name in get_commands():
        parser = load_command_class(get_commands()[name], name).create_parser("tocsin", name)
        return set(OPTION.findall(parser.format_help()))
    return None


@cache
def module_options(module):
    command = [sys.executable, "-m", module, "--help"]
    return set(OPTION.findall(subprocess.check_output(command, cwd=ROOT, text=True)))


@cache
def make_options(target):
    recipe = re.search(
        rf"^{target}:.*\n\t(?:\S*tocsin (\w+))?", (ROOT / "Makefile").read_text(), re.MULTILINE
    )
    if target in MAKE_PROGRAMS:
        return module_options(MAKE_PROGRAMS[target])
    return recipe and (tocsin_options(recipe[1]) if recipe[1] else set())


@cache
def all_options():
    ours = [name for name, app in get_commands().items() if app == "config"]
    known = [*map(tocsin_options, [*ours, *COMMANDS]), *map(make_options, MAKE_PROGRAMS)]
    return OPTIONS_OF_OTHER_TOOLS.union(*known, module_options("benchmarks.detector_quality"))


@cache
def variables():
    sources = (path.read_text() for name in ("config", *PACKAGES) for path in (ROOT / name).rglob("*.py"))
    groups = {f"TOCSIN_OIDC_{role.upper()}_GROUPS" for role in settings.SSO_GROUPS}
    return groups.union(*map(VARIABLE.findall, sources))


def unknown_names(page):
    """In code spans, and in the lines of shell blocks, since some of those are never run."""
    spans = re.findall(r"`([^`]+)`", FENCE.sub("", page))
    lines = (
        line
        for block in FENCE.finditer(page)
        if block["language"] == "sh"
        for line in block["text"].splitlines()
    )
    for code in (*spans, *lines):
        code = re.split(r" -- | # ", code)[0]
        if command := re.search(r"(?:^|[\s(])(tocsin|make) ([a-z][\w-]*)([^|;&]*)", code):
            known = (tocsin_options if command[1] == "tocsin" else make_options)(command[2])
            if known is None:
                yield f"{command[1]} {command[2]}"
            else:
                yield from (option for option in OPTION.findall(command[3]) if option not in known)
        elif code in spans and (option := OPTION.match(code)) and option[0] not in all_options():
            yield option[0]
    yield from (name for name in VARIABLE.findall(page) if name not in variables())


def test_every_command_option_and_setting_that_is_named_exists():
    assert [
        f"{page.relative_to(ROOT)}: {name}" for page in PAGES for name in unknown_names(page.read_text())
    ] == []


def test_names_that_do_not_exist_are_noticed():
    page = '`tocsin heal` `tocsin run --prune` `make tea` `make chaos ARGS="--tea"` `--milk` TOCSIN_TEA'
    assert list(unknown_names(page)) == [
        "tocsin heal",
        "--prune",
        "make tea",
        "--tea",
        "--milk",
        "TOCSIN_TEA",
    ]
