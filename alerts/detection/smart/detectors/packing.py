"""Long lists of numbers as text: a third the size of JSON's, and free to load and store while unread."""

import struct
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any, Literal

Code = Literal["i", "f"]  # whole numbers, or floats of seven digits; four bytes each


def pack(code: Code, numbers: Sequence[float]) -> str:
    return b64encode(struct.pack(f"<{len(numbers)}{code}", *numbers)).decode()


def unpack(code: Code, text: str) -> list[Any]:
    data = b64decode(text)
    return list(struct.unpack(f"<{len(data) // 4}{code}", data))
