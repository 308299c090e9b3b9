"""The retrier's process. Its argument is the descriptor that holds its lock."""

import os

from config.client.reporter import ReportSender
from config.client.retrier import retry, start_retrier


def main(lock: int) -> None:
    reporter = ReportSender.from_environment()
    sent_all = retry(reporter.spool, reporter.send_backlog, reporter.retry_for)
    os.close(lock)
    # A job that kept a report a moment ago found the lock taken, and counts on us.
    if sent_all and reporter.spool.waiting():
        start_retrier(reporter.server, reporter.spool, reporter.retry_for)
