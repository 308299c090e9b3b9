_TONES = {
    "bad": ["failed", "running_error", "critical", "error", "open", "removing"],
    "warn": ["aborted", "partial_success", "warning", "retrying", "held", "acknowledged"],
    "good": ["successful", "success", "sent", "resolved", "healthy", "active", "adding"],
    "info": ["running", "info"],
}
_TONE_OF = {value: tone for tone, values in _TONES.items() for value in values}


def tone(value: str) -> str:
    """The colour of a status, state or severity."""
    return _TONE_OF.get(str(value).lower(), "plain")
