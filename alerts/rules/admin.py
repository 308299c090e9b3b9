from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from alerts.rules.models import Team


@admin.register(Team)
class TeamAdmin(ModelAdmin):
    list_display = ["name", "channel", "size"]
    list_select_related = ["channel"]
    search_fields = ["name"]
    ordering = ["name"]
    filter_horizontal = ["members"]
    warn_unsaved_form = True

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        teams: QuerySet[Team] = super().get_queryset(request).annotate(size=Count("members"))
        return teams

    @admin.display(description="members", ordering="size")
    def size(self, team: Team) -> int:
        return int(vars(team)["size"])
