"""The fields that pick a workflow's channels and recipients on its admin page."""

from typing import Any

from django import forms
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminSelect2MultipleWidget

from alerts.common.edit_conflicts import ConflictError, version_of
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.routing.rules.wording import channel_label, user_label
from alerts.routing.workflows.subscriptions import ON_CALL, choices_of, hold_choice
from alerts.web.workflows.asset_form import AssetForm
from alerts.web.workflows.views.picker import picker_context, with_rotations


class WorkflowForm(AssetForm):
    """`form_with_alerts` adds the fields, which depend on the channels that exist."""

    choice: dict[int, list[str]]

    def clean(self) -> dict[str, Any]:
        given = super().clean()
        channels = {pk: given.get(f"recipients_{pk}", []) for pk in given.get("picked", [])}
        self.choice = with_rotations(channels, given.get("rotations", []))
        if self.choice and given.get("type") not in WORKFLOW_TYPES:
            self.add_error("picked", "Only pipelines and ingestion pipelines have failure alerts")
        for name in self.fields:
            if name.startswith("recipients_") and name not in self.errors:
                ticked = int(name.removeprefix("recipients_")) in self.choice
                if ticked and not given[name]:
                    self.add_error(name, "Pick at least one recipient")
                elif not ticked and given[name] and not self.fields[name].initial:
                    self.add_error(name, "Tick this channel too, or clear its recipients")
        if self.instance.pk:
            try:
                hold_choice(self.instance.pk, given.get("version", ""))
            except ConflictError as conflict:
                self.add_error(None, f"{conflict.message}. Open this page again to see their alerts.")
        return given


def form_with_alerts(workflow: Asset | None) -> type[WorkflowForm]:
    choice = choices_of([workflow.pk])[workflow.pk] if workflow else {}
    picker = picker_context(choice)
    rows = picker["in_use"] + picker["others"]
    users = [(address, user_label(address, name)) for address, name in picker["users"].items()]
    fields: dict[str, forms.Field] = {
        "picked": forms.TypedMultipleChoiceField(
            label="Notification channels",
            choices=[(row.channel.pk, channel_label(row.channel)) for row in rows],
            coerce=int,
            initial=[pk for pk in choice if pk != ON_CALL],
            required=False,
            widget=UnfoldAdminCheckboxSelectMultipleWidget,
            help_text="They hear when a run fails."
            if rows
            else "Set up notification channels in Admin first",
        )
    }
    for channel, _, recipients in rows:
        if channel.provider.needs_address:
            departed = [
                (r.address, f"{r.address} (no longer an active user)") for r in recipients if r.departed
            ]
            fields[f"recipients_{channel.pk}"] = forms.MultipleChoiceField(
                label=f"Email recipients for {channel.name}",
                choices=departed + users,
                initial=choice.get(channel.pk),
                required=False,
                widget=UnfoldAdminSelect2MultipleWidget,
            )
    if picker["rotations"]:
        fields["rotations"] = forms.MultipleChoiceField(
            label="Whoever is on call",
            choices=[(name, name) for name in picker["rotations"]],
            initial=picker["picked_rotations"],
            required=False,
            widget=UnfoldAdminCheckboxSelectMultipleWidget,
        )
    fields["version"] = forms.CharField(initial=version_of(choice), required=False, widget=forms.HiddenInput)
    return type("WorkflowForm", (WorkflowForm,), fields)
