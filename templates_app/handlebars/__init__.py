"""Handlebars for untrusted templates, over plain data. docs/template-language.md describes the language."""

from .errors import TemplateError
from .helpers import HELPERS
from .template import Template, compile_template
from .validation import TemplateProblem, validate

__all__ = ["HELPERS", "Template", "TemplateError", "TemplateProblem", "compile_template", "validate"]
