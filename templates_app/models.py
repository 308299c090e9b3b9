from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from channels.message import Wording
from channels.text import clean, one_line
from templates_app.handlebars import TemplateError, compile_template, limits

SYSTEM_DEFAULT = "System Default Template"


def validate_syntax(source: str) -> None:
    try:
        compile_template(source)
    except TemplateError as error:
        raise ValidationError(str(error)) from None


def subject_field(**options: Any) -> models.CharField:
    return models.CharField(max_length=1_000, blank=True, validators=[validate_syntax], **options)


def body_field(**options: Any) -> models.TextField:
    return models.TextField(
        max_length=limits.SOURCE_LENGTH, blank=True, validators=[validate_syntax], **options
    )


def tidy(subject: str, body: str) -> Wording:
    """So that the same template is the same text, whether it came from a browser or a file."""
    return Wording(clean(subject).replace("\n", " ").strip(), clean(body).strip())


class SavedTemplate(models.Model):
    name = models.CharField(max_length=100, unique=True)
    description = models.CharField(max_length=300, blank=True)
    subject = subject_field()
    body = body_field()

    class Meta:
        ordering = ["name"]
        verbose_name = "template"

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.name, self.description = one_line(self.name), one_line(self.description)
        self.subject, self.body = tidy(self.subject, self.body)
        if self.name.casefold() == SYSTEM_DEFAULT.casefold():
            raise ValidationError({"name": "Tocsin's own template has this name."})
        if not any(self.wording):
            raise ValidationError("Write a subject, a body or both.")

    @property
    def wording(self) -> Wording:
        return Wording(self.subject, self.body)
