"""Reading dbt's times, also in the client on Python 3.9, which takes no Z and no nanoseconds."""

import re
from datetime import datetime


def read_time(text: str) -> datetime:
    text = re.sub(r"\.(\d+)", lambda fraction: f".{fraction[1]:0<6.6}", text, count=1)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))
