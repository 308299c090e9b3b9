"""The HTML part of a mail."""

from binascii import b2a_qp
from pathlib import Path

from django.template import Context, Engine
from django.utils.safestring import SafeString

from channels import wording
from channels.digest import Digest, fit
from channels.message import Message, Topic
from channels.providers.email.chart import chart_of
from channels.providers.email.tables import TABLES, table_for
from channels.text import clean, cut, cut_error, one_line, web_link
from channels.wording import WordedAlert

_ENCODED_BYTES = 80_000  # Gmail clips a mail near 102 KB
_MOST_ROWS = 100
_TRACEBACK_LIMIT = 2000
_templates = Engine(dirs=[str(Path(__file__).parent / "templates")])


class MailPage:
    """As much of a message as mail programs will show."""

    def __init__(self, message: Message) -> None:
        self._message = message
        self._rows: dict[int, SafeString] = {}  # fitting renders the page several times, but each row once
        template = _templates.get_template("chart.html")
        self._charts = {
            pk: template.render(Context(chart_of(line, message.timezone)))
            for pk, line in message.charts.items()
            if len(line.points) > 1
        }
        self.digest = fit(message, self._fits, most=_MOST_ROWS, tracebacks=False, fold=False)
        self.html = self._render(self.digest)

    def _fits(self, digest: Digest) -> bool:
        return len(b2a_qp(self._render(digest).encode())) <= _ENCODED_BYTES

    def _render(self, digest: Digest) -> str:
        tables = [
            {"columns": table.columns, "rows": rows}
            for table in TABLES
            if (rows := [self._row(entry) for entry in digest.entries if table_for(entry.item) is table])
        ]
        context = {
            "digest": digest,
            "installation": self._message.installation_name,
            "tables": tables,
            "particulars": self._particulars(digest),
        }
        return _templates.get_template("mail.html").render(Context(context))

    def _row(self, entry: WordedAlert) -> SafeString:
        item = entry.item
        if id(item) not in self._rows:
            table = table_for(item)
            texts = [cut(one_line(cell), 120) for cell in table.cells(item, self._message.timezone)]
            context = {
                "entry": entry,
                "cells": list(zip(table.columns, texts, strict=False)),
                "partition": cut(one_line(item.run.partition or ""), 120) if item.run else "",
                "run_url": web_link(item.run.url) if item.run else "",
            }
            self._rows[id(item)] = _templates.get_template("row.html").render(Context(context))
        return self._rows[id(item)]

    def _particulars(self, digest: Digest) -> list[tuple[WordedAlert, str, str]]:
        """Below the table: charts, briefings and, in a short mail, the errors that it cuts to a line."""
        is_short = len(self._message.items) <= wording.FEW and self._message.topic == Topic.RAISED
        found = []
        for entry in digest.entries:
            error = clean(entry.item.summary).strip() if is_short else ""
            traceback = cut_error(error, _TRACEBACK_LIMIT) if error != entry.detail else ""
            chart = self._charts.get(entry.item.id, "")
            if traceback or entry.briefing or chart:
                found.append((entry, traceback, chart))
        return found
