from tests.support.configuration import tocsin  # noqa: F401
