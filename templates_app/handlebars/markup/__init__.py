"""From the author's text and the values to plain text or safe HTML.

Markup is read before any value is put in, so a value is never markup. What is read then depends
only on the branches taken, and its layout is cached.
"""

from .html_output import escape_text, to_html
from .layout import safe_url
from .reader import detect_style
from .text_output import to_text
from .vocabulary import EMPHASIS

__all__ = ["EMPHASIS", "detect_style", "escape_text", "safe_url", "to_html", "to_text"]
