"""Every folder under `channels.providers` is a provider; it exposes one as `provider`."""

import pkgutil
from functools import cache
from importlib import import_module

import channels.providers
from channels.provider import Provider


@cache
def providers() -> dict[str, Provider]:
    found = (
        import_module(f"{channels.providers.__name__}.{module.name}").provider
        for module in pkgutil.iter_modules(channels.providers.__path__)
        if module.ispkg
    )
    return {provider.key: provider for provider in found}


def type_choices() -> list[tuple[str, str]]:
    return [(key, provider.label) for key, provider in providers().items()]
