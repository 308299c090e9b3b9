from typing import Any

from ..values import LISTS, as_data, as_list, as_number, as_text, field
from .logic import equals
from .registry import helper


@helper("lookup value key", "The field of an object, or the item of a list, that another value names.")
def lookup(value: Any, key: Any) -> Any:
    return field(value, as_text(key))


@helper("length value", "The size of a list or a text, otherwise 0.")
def length(value: Any) -> int:
    return len(value) if isinstance(value, (str, *LISTS)) else 0


@helper("limit list count", "The first items of a list.")
def limit(items: Any, count: Any) -> Any:
    return as_list(items)[: max(0, int(as_number(count) or 0))]


@helper("filter list key=value …", "The items that match every pair.")
def matching(options: dict[str, Any], items: Any) -> list[Any]:
    kept = list(as_list(items))
    for key, wanted in options.items():
        kept = [item for item in kept if equals(field(item, key), wanted)]
    return kept


@helper('pluck list "key"', "That field of each item. Without a key, the value itself, read from JSON text.")
def pluck(items: Any, key: Any = None) -> Any:
    data = as_data(items)
    if key is None:
        return data
    name = as_text(key)
    values = (field(item, name) for item in (data if isinstance(data, LISTS) else [data]))
    return [value for value in values if value is not None]
