"""What the client's two files are called."""

from functools import cache
from importlib.metadata import version

ZIPAPP = "tocsin.pyz"


@cache
def client_release() -> str:
    return f"tocsin_client-{version('tocsin')}"


def wheel_name() -> str:
    return f"{client_release()}-py3-none-any.whl"
