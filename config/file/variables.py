"""`${NAME}` in a value reads the environment. `${NAME:-text}` has a fallback, and `$${` is a plain `${`."""

import re
from collections.abc import Mapping

from config.file.problems import nearest

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<fallback>[^}$]*))?\})?", re.ASCII)


class Variable(str):
    """A reference that `export` writes in a secret's place."""


class VariableNames:
    """Gives each secret a variable of its own."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, *words: str, optional: bool = False) -> Variable:
        name = stem = "_".join(re.findall(r"[A-Z0-9]+", " ".join(words).upper()))
        number = 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return Variable(f"${{{name}:-}}" if optional else f"${{{name}}}")


def expand(text: str, environment: Mapping[str, str]) -> tuple[str, list[str]]:
    """The text with its references replaced, and what is wrong with them."""
    faults = []

    def replacement(found: re.Match[str]) -> str:
        name, fallback = found["name"], found["fallback"]
        if found[0] == "$${":
            return "${"
        if name is None:
            faults.append("Write a variable as ${NAME}, or a plain ${ as $${.")
        elif fallback is not None:
            return environment.get(name) or fallback
        elif name in environment:
            return environment[name]
        else:
            hint = f" Did you mean {similar}?" if (similar := nearest(name, environment)) else ""
            faults.append(f"The environment variable {name} is not set.{hint}")
        return ""

    return _REFERENCE.sub(replacement, text), faults


def escape(text: str) -> str:
    return str(text) if isinstance(text, Variable) else text.replace("${", "$${")
