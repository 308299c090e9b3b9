"""Long work as an answer in JSON Lines, which a client prints as they come."""

import json
import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.core.management import CommandError
from django.http import StreamingHttpResponse

from alerts.common.streaming import Stream
from config.client.server import JSON_LINES
from config.operations.terminal import Terminal

logger = logging.getLogger(__name__)

LONGEST_SILENCE = timedelta(seconds=5)

Work = Callable[[Terminal], None]


class _ClientTerminal:
    def __init__(self) -> None:
        self.stream = Stream("{}\n", LONGEST_SILENCE)

    def out(self, text: str) -> None:
        self.say(out=text)

    def err(self, text: str) -> None:
        self.say(err=text)

    def progress(self, title: str, share: float) -> None:
        self.stream.stop_if_unread()
        self.say(progress=title, share=round(share, 4))

    def say(self, **event: object) -> None:
        self.stream.send(json.dumps(event) + "\n")


def streamed(work: Work) -> StreamingHttpResponse:
    """The last line has `exit`."""
    terminal = _ClientTerminal()
    return terminal.stream.response(partial(_run, work, terminal), JSON_LINES)


def _run(work: Work, terminal: _ClientTerminal) -> None:
    try:
        work(terminal)
    except CommandError as error:
        terminal.say(exit=error.returncode, error=str(error))
    except Exception:
        logger.exception("A command that a client asked for has failed")
        terminal.say(exit=1, error="The server failed. Its log has the cause.")
    else:
        terminal.say(exit=0)
