from deliveries.models.health import ChannelHealth
from deliveries.models.installation import Installation
from deliveries.models.log import LogEntry, LogLink
from deliveries.models.outbox import Envelope, Notice
from deliveries.models.quiet_hours import QuietHours, WeeklySchedule

__all__ = [
    "ChannelHealth",
    "Envelope",
    "Installation",
    "LogEntry",
    "LogLink",
    "Notice",
    "QuietHours",
    "WeeklySchedule",
]
