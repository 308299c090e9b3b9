"""The client as a wheel and as a single file, packed from this installation's own source.

The client is what its commands import. It all moves under `tocsin._own`, since a job may well have a
`config` or an `alerts` of its own. `python -m config.packing FOLDER` writes both files.
"""

import ast
import hashlib
import io
import marshal
import re
import sys
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

from alerts.common.client_files import ZIPAPP, client_release, wheel_name
from config.client.commands import COMMANDS

OLDEST_PYTHON = (3, 9)
_OLDEST = ".".join(map(str, OLDEST_PYTHON))
_ROOT = Path(__file__).resolve().parent.parent
_OWN = "tocsin._own"
_CLIENT = "config.client"
_PROGRAM = f"{_OWN}.dispatch"
_IMPORT = re.compile(r"^( *from )((?:alerts|channels|config)\b[\w.]*)(?= import )", re.MULTILINE)
# The client imports these only where it finds that it is part of a server.
SERVER_ONLY = {"config.installation", "config.local_api"}
_FUTURE = "from __future__ import annotations\n"
_ZIPAPP_MAIN = f"""\
import sys

if sys.version_info < {OLDEST_PYTHON}:
    sys.exit("Tocsin's client needs Python {_OLDEST} or later.")
if sys.version_info < (3, 10):  # there, a thread can be handed a module that another is still unzipping
    import {_OWN}.channels_text
    import {_OWN}.reporter
from {_PROGRAM} import main

main()
"""
_UNCHECKED_HASH = (1).to_bytes(4, "little")


@cache
def wheel() -> bytes:
    folder = f"{client_release()}.dist-info"
    files = _files() | {
        f"{folder}/WHEEL": b"Wheel-Version: 1.0\nGenerator: tocsin\n"
        b"Root-Is-Purelib: true\nTag: py3-none-any\n",
        f"{folder}/entry_points.txt": f"[console_scripts]\ntocsin = {_PROGRAM}:main\n".encode(),
    }
    record = "".join(
        f"{name},sha256={urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"
        for name, data in files.items()
    )
    return _zipped(files | {f"{folder}/RECORD": f"{record}{folder}/RECORD,,\n".encode()})


@cache
def zipapp() -> bytes:
    files = _files() | {"__main__.py": _ZIPAPP_MAIN.encode()}
    # Python caches nothing from an archive. Another version of it passes over these, and reads the source.
    compiled = {f"{name}c": _bytecode(name, data) for name, data in files.items() if name.endswith(".py")}
    return _zipped(files | compiled, start=b"#!/usr/bin/env python3\n")


def _client_modules() -> dict[str, Path]:
    commands = (command.module for command in COMMANDS.values() if command.is_in_client)
    waiting = ["tocsin", *(f"{_CLIENT}.{name}" for name in ("dispatch", "resend", *commands))]
    found: dict[str, Path] = {}
    while waiting:
        module = waiting.pop()
        if module not in SERVER_ONLY and module not in found and (file := _file_of(module)):
            found[module] = file
            waiting += _imports(file)
            if module.startswith(f"{_CLIENT}."):
                waiting.append(module.rpartition(".")[0])
    return dict(sorted(found.items()))


def _new_name(module: str) -> str:
    """What the client borrows lies beside its own modules: each folder would take 16 KB on disk."""
    if module == "tocsin":
        return module
    if f"{module}.".startswith(f"{_CLIENT}."):
        return _OWN + module.removeprefix(_CLIENT)
    return f"{_OWN}.{module.replace('.', '_')}"


def _file_of(module: str) -> Path | None:
    path = _ROOT.joinpath(*module.split("."))
    return next(
        (file for file in (path / "__init__.py", Path(f"{path}.py")) if module and file.is_file()), None
    )


def _imports(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and _IMPORT.match(f"from {node.module} import "):
            yield str(node.module)


def _files() -> dict[str, bytes]:
    folder, texts = f"{client_release()}.dist-info", {"tocsin/py.typed": ""}
    for module, file in _client_modules().items():
        ending = "/__init__.py" if file.stem == "__init__" else ".py"
        texts[_new_name(module).replace(".", "/") + ending] = _moved(file.read_text("utf-8"))
    server = distribution("tocsin")
    texts[f"{folder}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: tocsin-client\nVersion: {server.version}\nLicense: MIT\n"
        "Summary: Report jobs to a Tocsin server, and work with it from a terminal\n"
        f"Requires-Python: >={_OLDEST}\n"
    )
    if licence := server.read_text("licenses/LICENSE"):
        texts[f"{folder}/LICENSE"] = licence
    return {name: text.encode() for name, text in texts.items()}


def _moved(source: str) -> str:
    lines = _IMPORT.sub(lambda found: found[1] + _new_name(found[2]), source).splitlines(keepends=True)
    if _FUTURE not in lines:  # Python 3.9 cannot evaluate `int | None`
        module = ast.parse(source)
        lines.insert((module.body[0].end_lineno or 0) if ast.get_docstring(module) else 0, _FUTURE)
    return "".join(lines)


def _bytecode(name: str, source: bytes) -> bytes:
    code = compile(source, name, "exec", dont_inherit=True)
    return MAGIC_NUMBER + _UNCHECKED_HASH + source_hash(source) + marshal.dumps(code)


def _zipped(files: dict[str, bytes], start: bytes = b"") -> bytes:
    """With no times in it, so that a wheel's checksum can be pinned."""
    content = io.BytesIO()
    content.write(start)
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    (target / wheel_name()).write_bytes(wheel())
    (target / ZIPAPP).write_bytes(zipapp())
    (target / ZIPAPP).chmod(0o755)
