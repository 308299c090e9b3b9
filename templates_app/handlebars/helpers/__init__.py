"""Every helper a template can call. Importing a module registers its helpers."""

from . import changes, entities, lists, logic, numbers, text  # noqa: F401
from .registry import HELPERS, Helper

__all__ = ["HELPERS", "Helper"]
