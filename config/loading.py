"""Keeping libraries from loading what Tocsin does not use. Imports are most of its memory and start-up."""

import os
import sys

from pydantic import BaseModel


def load_only_what_is_used() -> None:
    # Few of our formats are ever needed. A base class would miss Ninja's model for each route and status.
    BaseModel.model_config["defer_build"] = True
    # The admin's theme looks for these fields, which we have none of, and so loads PostgreSQL's driver.
    sys.modules["django.contrib.postgres.fields"] = None  # type: ignore[assignment]
    # Django's checks import every page, provider and tool. They judge the code, so the tests run them.
    os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
