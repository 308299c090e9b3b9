from celery import current_app
from django.conf import settings

_PATIENCE_SECONDS = 2


def broker_fault() -> str:
    """Why this process cannot reach Redis as Celery would. Empty if it can."""
    if not settings.REDIS_URL:
        return ""
    patience = dict.fromkeys(["socket_timeout", "socket_connect_timeout"], _PATIENCE_SECONDS)
    try:
        with current_app.connection_for_write(transport_options=patience) as broker:
            broker.ensure_connection(max_retries=0)
    except Exception as error:  # those of the transport, the driver and the URL's parser share no base
        return str(error) or type(error).__name__
    return ""
