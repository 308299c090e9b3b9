"""What a web server loads in each of its processes."""

from django.conf import settings

from config.handlers import application

__all__ = ["application"]


def _start_threads() -> None:
    # These need Django set up.
    from alerts.facts.uptime.heartbeat import keep_beating
    from alerts.system.banner import banner
    from alerts.system.models import ProcessRole
    from alerts.system.pulse import keep_pulsing

    keep_beating()
    keep_pulsing(ProcessRole.WEB)
    banner.keep_fresh()


if settings.WAKE_WORKERS:
    _start_threads()
