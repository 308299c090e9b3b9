"""How an environment shows in what people read."""

PRODUCTION = "production"


def marked(text: str, environment: str) -> str:
    """A title or a name, so that nobody takes it for production's."""
    return text if environment == PRODUCTION else f"[{environment}] {text}"
