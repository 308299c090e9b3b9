"""Explain's answers as text."""

from collections.abc import Callable, Mapping
from typing import Any

import pydantic
from django.core.management import CommandError
from django.urls import reverse

from alerts.accounts.roles import Permission
from alerts.common.absolute_urls import absolute
from alerts.insight.explain.chain import Explanation, Whom
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question, UnknownChannelError
from alerts.insight.faults import Fix
from alerts.web.explain.views import problem_in
from channels.text import one_line


def explanation_text(options: Mapping[str, Any], can: Callable[[Permission], bool]) -> str:
    """Raises `CommandError` for a question that cannot be asked."""
    asked = {name: options[name] for name in Question.model_fields if options[name] is not None}
    try:
        whom, found = explain(Question.model_validate(asked), can)
    except pydantic.ValidationError as invalid:
        raise CommandError(problem_in(invalid)) from None
    except UnknownChannelError as unknown:
        raise CommandError(str(unknown)) from None
    return "\n\n".join("\n".join(map(_printable, _lines(one, whom))) for one in found) + "\n"


def _lines(explanation: Explanation, whom: Whom) -> list[str]:
    answer, fixes = explanation.answer, explanation.answer.fixes
    if not explanation.chain:
        return [answer.because]
    lines = [explanation.title, f"Was {whom.label} told? {answer.outcome.label}. {answer.because}"]
    if explanation.incident_id:
        fixes = (*fixes, Fix("Its incident", reverse("incidents:detail", args=[explanation.incident_id])))
    lines += [*(f"{label}: {absolute(url)}" for label, url in fixes), ""]
    for link in explanation.chain:
        at = f"{link.at:%Y-%m-%d %H:%M:%S} UTC" if link.at else "Still to come"
        caveat = " (By the asset's owners, domain and tags of today.)" if link.by_today else ""
        lines.append(f"{at} | {link.stage}: {link.text}{caveat}")
    return lines


def _printable(line: str) -> str:
    """A receiver's answer must not steer the terminal."""
    return "".join(filter(str.isprintable, one_line(line)))
