"""How long the names in reports may be."""

MAX_NAME = 500
MAX_SOURCE = 100

MAX_RUN_ID = 250
MAX_ENVIRONMENT = 100
