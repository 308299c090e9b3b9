from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from alerts.accounts.chat_ids import TEAM_IDS
from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.routing.people.teams import save_team
from alerts.web.accounts.admin.named import NamedAdmin, NamedForm
from alerts.web.pages.fields import UsersField


class TeamForm(NamedForm):
    members = UsersField(User.objects.all(), required=False, widget=UnfoldAdminCheckboxSelectMultipleWidget)

    class Meta:
        model = Team
        fields = ["name", "aliases", "channel", "on_call", "members", *TEAM_IDS]
        help_texts = {"name": "Assets name their owners and followers by it, in any letter case."}


@admin.register(Team)
class TeamAdmin(NamedAdmin):
    list_display = ["name", "channel", "on_call", "size"]
    list_select_related = ["channel", "on_call"]
    search_fields = ["name"]
    empty_text = "A team owns assets, and is reached by its channel and its rotation, or else its members."
    ordering = ["name"]
    form = TeamForm

    def get_fields(self, request: HttpRequest, obj: Team | None = None) -> list[Any]:
        """Someone who may only look would see the aliases as JSON."""
        fields = list(super().get_fields(request, obj))
        if obj and not self.has_change_permission(request, obj):
            fields[fields.index("aliases")] = "listed_aliases"
        return fields

    @admin.display(description="aliases")
    def listed_aliases(self, team: Team) -> str:
        return ", ".join(team.aliases) or "—"

    def save_model(self, request: HttpRequest, obj: Team, form: TeamForm, change: bool) -> None:
        save_team(obj, form.cleaned_data["members"])

    def get_deleted_objects(self, objs: Sequence[Team], request: HttpRequest) -> tuple[Any, ...]:
        """Django would list a row of its own for each member."""
        *_, forbidden, protected = super().get_deleted_objects(objs, request)
        rows = [f"{team}. Its members keep their accounts." for team in objs]
        return rows, {"teams": len(objs)}, forbidden, protected

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        teams: QuerySet[Team] = super().get_queryset(request).annotate(size=Count("members"))
        return teams

    @admin.display(description="members", ordering="size")
    def size(self, team: Team) -> int:
        return int(vars(team)["size"])
