"""What the providers' tests share."""

from tests.support.certificates import trusted_certificate as trusted_certificate

PATH = "/services/T1/s3cr3t-path"
QUERY = "sig=s3cr3t-query&sp=%2Ftriggers%2Fmanual%7E"
ROUTING_KEY = "s3cr3t" + "k" * 26
CHAT = ["discord", "google_chat", "slack", "teams"]


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings(part)


def nodes(value):
    """Every JSON object within a payload."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from nodes(part)
