"""`${NAME}` in a value reads the environment. `${NAME:-text}` has a fallback, and `$${` is a plain `${`."""

import re
from collections.abc import Mapping

from config.client.remote.variables import REFERENCE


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


def expand(text: str, environment: Mapping[str, str], named: set[str]) -> tuple[str, list[tuple[str, str]]]:
    """The text with its references replaced, and each fault with its variable. Adds to `named`."""
    faults = []

    def replacement(found: re.Match[str]) -> str:
        name, fallback = found["name"], found["fallback"]
        if found[0] == "$${":
            return "${"
        if name is None:
            faults.append(("Write a variable as ${NAME}, or a plain ${ as $${.", ""))
            return ""
        named.add(name)
        if fallback is not None:
            return environment.get(name) or fallback
        if name not in environment:
            faults.append((f"The environment variable {name} is not set.", name))
        return environment.get(name, "")

    return REFERENCE.sub(replacement, text), faults


def escape(text: str) -> str:
    return str(text) if isinstance(text, Variable) else text.replace("${", "$${")
