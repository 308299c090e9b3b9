"""Handlebars for untrusted templates, over plain data. docs/template-language.md describes the language."""

from .errors import TemplateError
from .helpers import HELPERS, Helper
from .template import Template, compile_template
from .validation import Problem, validate

__all__ = ["HELPERS", "Helper", "Problem", "Template", "TemplateError", "compile_template", "validate"]
