from argparse import ArgumentParser
from typing import Any

import pydantic
from django.conf import settings
from django.core.management import CommandError
from django.urls import reverse

from alerts.insight.explain.chain import Explanation, Whom
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question, UnknownChannelError
from alerts.insight.faults import Fix
from alerts.web.explain.views import problem_in
from channels.text import one_line
from config.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Say why someone was or was not told of a run, an event or an alert."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("workflow", nargs="?", help="a workflow's name, or a table's")
        parser.add_argument("run", nargs="?", help="the run's id; by default, the latest")
        parser.add_argument("--source", help="the tool that runs the workflow")
        parser.add_argument("--environment", help="by default, production")
        parser.add_argument("--attempt", help="by default, the last")
        parser.add_argument("--alert", help="an alert's number, in place of a workflow")
        parser.add_argument("--event", help="an event's number, in place of a workflow")
        parser.add_argument("--person", help="an email address")
        parser.add_argument("--channel", help="a channel's name")

    def handle(self, *args: Any, **options: Any) -> None:
        asked = {name: options[name] for name in Question.model_fields if options[name] is not None}
        try:
            whom, found = explain(Question.model_validate(asked), lambda _: True)
        except pydantic.ValidationError as invalid:
            raise CommandError(problem_in(invalid)) from None
        except UnknownChannelError as unknown:
            raise CommandError(str(unknown)) from None
        self.stdout.write("\n\n".join("\n".join(map(_printable, _lines(one, whom))) for one in found))


def _lines(explanation: Explanation, whom: Whom) -> list[str]:
    outcome, because, _, fixes = explanation.answer
    if not explanation.chain:
        return [because]
    lines = [explanation.title, f"Was {whom.label} told? {outcome.label}. {because}"]
    if explanation.incident_id:
        fixes = (*fixes, Fix("Its incident", reverse("incidents:detail", args=[explanation.incident_id])))
    lines += [*(f"{label}: {settings.BASE_URL}{url}" for label, url in fixes), ""]
    for link in explanation.chain:
        at = f"{link.at:%Y-%m-%d %H:%M:%S} UTC" if link.at else "Still to come"
        caveat = " (By the asset's owners, domain and tags of today.)" if link.by_today else ""
        lines.append(f"{at} | {link.stage}: {link.text}{caveat}")
    return lines


def _printable(line: str) -> str:
    """A receiver's answer must not steer the terminal."""
    return "".join(filter(str.isprintable, one_line(line)))
