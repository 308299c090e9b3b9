"""YAML text to lists, mappings and strings that remember their lines.

Every scalar stays as it was typed, and the key that takes it decides what it means. So `22:00`, `no`,
`007` and `1.10` are never turned into something else on the way.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NoReturn

import yaml

from config.client.remote.apply import MAX_BYTES, TOO_LARGE
from config.file.problems import ConfigurationError, FileProblem, Path, quoted
from config.file.variables import expand

MAX_DEPTH = 20
# With aliases and variables expanded:
MAX_VALUES = 3_000_000
MAX_CHARACTERS = 100_000_000

_ENDS = ("MappingEndEvent", "SequenceEndEvent")
_NODES = ("AliasEvent", "MappingStartEvent", "ScalarEvent", "SequenceStartEvent")
_NULLS = {"", "~", "null", "Null", "NULL"}
# Text copied from a web page has no-break spaces in its indentation and after its keys.
_LINE_START = re.compile(rb"^(?:[ -]|\xc2\xa0)*+(?:\w++:(?:\xc2\xa0)*)?", re.MULTILINE)
_MISREAD_ANCHOR = re.compile(rb"[&*](?<![^\s,[{].)[\w-]+[?:%@`]")  # LibYAML ends its name at such a sign
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class _Mapping(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str | int, int]


class _List(list[Any]):
    __slots__ = ("lines",)
    lines: dict[str | int, int]


class Unreadable(str):
    """Stands for a value whose fault has been reported, so that it is not reported again as invalid."""


class Document:
    """Raises `ConfigurationError` for what is not YAML or passes a limit. Other faults are `problems`."""

    def __init__(self, content: bytes, environment: Mapping[str, str]) -> None:
        self._environment = environment
        if len(content) > MAX_BYTES:
            _refuse(1, TOO_LARGE)
        if (no_break := "\xa0".encode()) in content:
            content = _LINE_START.sub(lambda start: start[0].replace(no_break, b" "), content)
        # LibYAML parses twenty times as fast, but lacks some of the YAML 1.2 that stored files may use.
        if yaml.__with_libyaml__ and not _MISREAD_ANCHOR.search(content):
            with suppress(yaml.YAMLError):
                self._read(iter(yaml.CBaseLoader(content).get_event, None))
                return
        self._read(_strictly_parsed(content))

    def locate(self, path: Path) -> tuple[int, Any]:
        """The line and the value at the path, or as far along it as the file goes."""
        line, value = 1, self.data
        for step in path:
            if step in getattr(value, "lines", ()):
                line, value = value.lines[step], value[step]
            elif step != 0:  # a lone value may stand for a list of one
                break
        return line, value

    def _read(self, events: Iterator[Any]) -> None:
        """Both parsers give their events the same names."""
        self.problems: list[FileProblem] = []
        self.data: Any = None
        self.variables: set[str] = set()  # those that its values name
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._events, self._values, self._characters = events, 0, 0
        for event in events:
            if type(event).__name__ in _NODES:
                if (data := self._node(event, depth=1)) is None:
                    continue
                if self.data is not None:
                    _refuse(_line(event), "A second YAML document starts here. Remove the --- between them.")
                self.data = data

    def _node(self, event: Any, depth: int) -> Any:
        if (kind := type(event).__name__) == "AliasEvent":
            if event.anchor not in self._anchors:
                _refuse(_line(event), "No anchor has this name. Put a value that starts with * in quotes.")
            value, values, characters = self._anchors[event.anchor]
            self._count(event, values, characters)
            return value
        if depth > MAX_DEPTH:
            _refuse(_line(event), f"The file is nested more than {MAX_DEPTH} levels deep.")
        if event.tag and not re.fullmatch(r"tag:yaml\.org,2002:(str|int|float|bool|seq|map)", event.tag):
            _refuse(_line(event), "YAML tags are not supported. Put a value that starts with ! in quotes.")
        values, characters = self._values, self._characters
        if kind == "ScalarEvent":
            value = self._scalar(event)
            self._count(event, 1, len(value or ""))
        else:
            self._count(event, 1, 0)
            value = self._list(depth + 1) if kind == "SequenceStartEvent" else self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - values, self._characters - characters)
        return value

    def _scalar(self, event: Any) -> str | None:
        text: str = event.value
        if text in _NULLS and not event.style and not event.tag:
            return None
        if "${" not in text and text.isprintable():
            return text
        text, faults = expand(text, self._environment, self.variables)
        if _UNSTORABLE.search(text):
            # JSON, which is YAML too, writes an emoji as two surrogates.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            faults += [("A value cannot hold a NUL character.", "")] if "\x00" in text else []
        if not faults:
            return text
        self._count(event, 0, len(text))
        self.problems += [FileProblem(_line(event), *fault) for fault in faults]
        return Unreadable()

    def _list(self, depth: int) -> _List:
        items = _List()
        items.lines = {}
        for event in self._events:
            if type(event).__name__ in _ENDS:
                break
            if (item := self._node(event, depth)) is not None:
                items.lines[len(items)] = _line(event)
                items.append(item)
        return items

    def _mapping(self, depth: int) -> _Mapping:
        mapping, merged = _Mapping(), []
        mapping.lines = {}
        for event in self._events:
            if type(event).__name__ in _ENDS:
                break
            key, value = self._node(event, depth), self._node(next(self._events), depth)
            if not isinstance(key, str):
                _refuse(_line(event), "A key must be a word. Put a value that starts with { or [ in quotes.")
            if key == "<<":
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(source, _Mapping) for source in merged):
                    _refuse(_line(event), "<< takes a mapping, or a list of them.")
            elif key in mapping:
                message = f"The key {quoted(key)} is already on line {mapping.lines[key]}."
                self.problems.append(FileProblem(_line(event), message))
            else:
                mapping[key], mapping.lines[key] = value, _line(event)
        for source in merged:
            for key in source:
                mapping.setdefault(key, source[key])
                mapping.lines.setdefault(key, source.lines[key])
        return mapping

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            _refuse(_line(event), f"With its aliases expanded, the file has more than {limits}.")


def _strictly_parsed(content: bytes) -> Iterator[Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError
    from ruamel.yaml.reader import ReaderError

    try:
        yield from YAML(typ="safe", pure=True).parse(content)
    except ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        _refuse(line, "The file must be UTF-8 text without control characters.")
    except MarkedYAMLError as error:
        _refuse(error.problem_mark.line + 1, _syntax_advice(error))
    except AssertionError:  # how the parser refuses a %YAML directive
        _refuse(1, "The file must be YAML 1.2.")


def _line(event: Any) -> int:
    return event.start_mark.line + 1  # type: ignore[no-any-return]


def _refuse(line: int, message: str) -> NoReturn:
    raise ConfigurationError([FileProblem(line, message)]) from None


def _syntax_advice(error: Any) -> str:
    """The parser's own message quotes the line, which may hold a secret."""
    problem = str(error.problem)
    if "'\\t'" in problem:
        return "YAML allows no tab here. Use spaces."
    advice = f"This is not valid YAML: {problem}"
    if error.context and error.context_mark and error.context_mark.line != error.problem_mark.line:
        advice += f" ({error.context} from line {error.context_mark.line + 1})"
    if "but got '{'" in problem or "alias" in (error.context or ""):
        return f'{advice}. Put values such as "${{NAME}}" and "*" in quotes.'
    return f"{advice}."
