"""Reading the files of dbt's target folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Document = dict[str, Any]


class BrokenArtifactError(Exception):
    pass


class Cursor:
    """The node that is being read, for an error to name."""

    unique_id = ""


def read_artifact(path: Path) -> Document | None:
    """None if there is no such file."""
    try:
        document: Document = json.loads(path.read_text(encoding="utf-8-sig", errors="replace"))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BrokenArtifactError(f"{path} cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise BrokenArtifactError(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise BrokenArtifactError(f"{path} is nested too deeply or holds too long a number") from None
    with expecting(path):
        schema = document["metadata"]["dbt_schema_version"]
        if f"/{path.stem.replace('_', '-')}/" not in schema:
            raise BrokenArtifactError(f"{path} is another kind of file: its schema is {schema}")
    return document


@contextmanager
def expecting(path: Path) -> Iterator[Cursor]:
    """Names the file, and the line of the cursor's node, when dbt's layout is not what we find."""
    cursor = Cursor()
    try:
        yield cursor
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else f"not as dbt writes it ({error})"
        node = cursor.unique_id
        subject = f"{node}: " if node else ""
        raise BrokenArtifactError(f"{path}, line {_line_of(path, node)}: {subject}{problem}") from None


def _line_of(path: Path, node: object) -> int:
    text = path.read_bytes()
    return text.count(b"\n", 0, max(0, text.find(f'"{node}"'.encode(errors="replace")))) + 1 if node else 1
