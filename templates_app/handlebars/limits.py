"""What a template may cost. docs/template-language.md states the same figures."""

from datetime import timedelta

SOURCE_LENGTH = 100_000
TAGS = 5_000
WORDS = 10_000
TAG_LENGTH = 1_000
BLOCK_DEPTH = 32
SUBEXPRESSION_DEPTH = 12

STEPS = 1_000_000
PROCESSOR_TIME = timedelta(seconds=2)
OUTPUT_LENGTH = 1_000_000

HTML_TAGS = 50_000
HTML_DEPTH = 40
ATTRIBUTE_LENGTH = 4_000
