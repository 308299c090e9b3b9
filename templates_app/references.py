"""What an entity refers to, in the shape of OpenMetadata's references."""

from typing import Any

Data = dict[str, Any]


def reference(kind: str, name: str) -> Data:
    """It has all of an entity's keys, or a template would look outwards and show the entity's value."""
    return {
        "type": kind,
        "name": name,
        "displayName": name,
        "fullyQualifiedName": name,
        "description": "",
        "href": "",
    }


def person(name: str) -> Data:
    is_user = "@" in name
    return reference("user" if is_user else "team", name) | {"email": name if is_user else ""}


def tag(name: str) -> Data:
    return reference("tag", name) | {"tagFQN": name}
