from functools import cache

import alerts.sources.tools
from alerts.sources.tool import Tool
from channels.registry import providers_in


@cache
def tools() -> dict[str, Tool]:
    return providers_in(alerts.sources.tools)


def tool_choices() -> list[tuple[str, str]]:
    return [(key, tool.label) for key, tool in tools().items()]
