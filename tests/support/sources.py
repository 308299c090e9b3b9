"""Stand-ins for the tools, and short ways to poll them. tests/integrations tries the real programs."""

from datetime import timedelta
from urllib.parse import parse_qsl

from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from alerts.intake.sources.models import PollState, Source
from alerts.intake.sources.polling import lease_due, poll
from channels.configure import configure
from tests.support.receivers import Answer, HttpReceiver


class StandIn(HttpReceiver):
    """Answers with `respond(request, query)`, unless the test has scripted the path."""

    def _receive(self, request):
        scripted = super()._receive(request)
        if request.path in self._scripts or "/*" in self._scripts:
            return scripted
        answer = self.respond(request, dict(parse_qsl(request.query)))
        return answer if isinstance(answer, Answer) else Answer(body=answer)

    def mend(self):
        self._scripts.clear()


def make_source(type, name="prod", **settings):
    source = Source(name=name, type=type)
    configure(source, settings)
    source.save()
    return source


def poll_now():
    """Poll every source whether or not it is due, and judge what it stored."""
    PollState.objects.update(due_at=timezone.now())
    for state in lease_due(timezone.now()):
        poll(state)
    judge_backlog()


def ago(**span):
    return (timezone.now() - timedelta(**span)).replace(microsecond=0)


def last_error():
    return PollState.objects.get().last_error


def left_out():
    return "\n".join(PollState.objects.get().left_out)


def runs(*fields):
    return list(Run.objects.order_by("id").values_list(*fields, flat=len(fields) == 1))


def alerts(*fields):
    fields = fields or ("title", "state")
    return list(Alert.objects.order_by("id").values_list(*fields, flat=len(fields) == 1))
