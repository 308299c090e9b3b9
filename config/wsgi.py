"""What a web server loads in each of its processes."""

from django.conf import settings

from config.handlers import application

__all__ = ["application"]


def _start_threads() -> None:
    # These need Django set up.
    from alerts.facts.uptime.heartbeat import keep_beating
    from alerts.system.banner import banner
    from alerts.system.database import keep_watching_locks
    from alerts.system.models import ProcessRole
    from alerts.system.pulse import keep_pulsing

    keep_beating()
    keep_pulsing(ProcessRole.WEB)
    keep_watching_locks()
    banner.keep_fresh()


if settings.WAKE_WORKERS:
    _start_threads()
