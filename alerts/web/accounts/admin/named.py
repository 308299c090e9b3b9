"""What the admins of users and teams share."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from alerts.accounts.people.directory import Directory
from alerts.routing.people.warnings import uses_of
from alerts.web.pages.fields import ListField


class NamedForm(forms.ModelForm):
    aliases = ListField(
        required=False,
        help_text="Other names that tools report as an owner, such as @handle, separated by commas. "
        "A former name is added by itself.",
    )

    def _post_clean(self) -> None:
        """Only by now does the instance have the posted names."""
        super()._post_clean()  # type: ignore[misc]
        try:
            if not self.errors:
                Directory().check_names(self.instance)
        except forms.ValidationError as clash:
            self.add_error(None, clash)


class NamedAdmin(ModelAdmin):
    actions = None  # deleting several at once would pass over the warning, and could take every administrator

    def delete_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        holder = self.get_object(request, object_id)
        if holder and self.has_delete_permission(request, holder) and (uses := uses_of(holder)):
            messages.warning(request, f"Once deleted, {holder} reaches nobody, and is still named in {uses}.")
        return super().delete_view(request, object_id, *args, **kwargs)
