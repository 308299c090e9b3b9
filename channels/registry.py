"""Every folder under `channels.providers` is a provider; it exposes one as `provider`."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import channels.providers
from channels.provider import Provider


@cache
def providers() -> dict[str, Provider]:
    return providers_in(channels.providers)


def providers_in(package: ModuleType) -> dict[str, Any]:
    found = (
        import_module(f"{package.__name__}.{module.name}").provider
        for module in pkgutil.iter_modules(package.__path__)
        if module.ispkg
    )
    return {provider.key: provider for provider in found}


def type_choices() -> list[tuple[str, str]]:
    return [(key, provider.label) for key, provider in providers().items()]
