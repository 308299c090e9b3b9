from functools import cache

import alerts.intake.sources.tools
from alerts.intake.sources.tool import Tool
from channels.registry import providers_in


@cache
def tools() -> dict[str, Tool]:
    return providers_in(alerts.intake.sources.tools)


def tool_choices() -> list[tuple[str, str]]:
    return [(key, tool.label) for key, tool in tools().items()]
