"""django-celery-beat's admins, with the theme, and with an interval that is typed in place."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django_celery_beat import admin as beat
from django_celery_beat import models
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminSelectWidget

from alerts.common.alert_window import ALERT_WINDOW
from alerts.common.periodic.built_in import CHECK_TASK, is_built_in
from alerts.system.turns import ask_for_turns
from deliveries.admin.times import time_of

_OTHER_SCHEDULES = ["crontab", "clocked", "solar"]
_BUILT_IN = "A built-in task cannot be deleted. To stop it, untick “Enabled” on its page."
_EVERY_DAY = "A check looks back 24 hours, so it must run every day. Quiet hours can hold its messages."


def _is_the_check(task: models.PeriodicTask) -> bool:
    """A copy only adds checks, so it may have any schedule."""
    return bool(task.pk) and task.task == CHECK_TASK and is_built_in(task)


def _runs_every_day(crontab: models.CrontabSchedule) -> bool:
    parsed = crontab.schedule
    return (len(parsed.day_of_week), len(parsed.day_of_month), len(parsed.month_of_year)) == (7, 31, 12)


class CrontabForm(forms.ModelForm):
    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        if self.errors or not self.instance.pk or _runs_every_day(self.instance):
            return
        if any(map(_is_the_check, self.instance.periodictask_set.all())):
            self.add_error(None, f"The failure check uses this schedule. {_EVERY_DAY}")


class TaskSelect(UnfoldAdminSelectWidget, beat.TaskSelectWidget):
    pass


class TaskForm(forms.ModelForm):
    every = forms.IntegerField(
        min_value=1, max_value=100_000, required=False, widget=UnfoldAdminIntegerFieldWidget
    )
    period = forms.ChoiceField(
        label="Unit",
        choices=[(unit, unit) for unit in ("seconds", "minutes", "hours", "days")],
        initial="minutes",
        widget=UnfoldAdminSelectWidget,
    )

    class Meta:
        widgets = {"task": TaskSelect}
        labels = {"task": "Task"}
        help_texts = dict.fromkeys(["name", "task", "enabled"], "")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if interval := self.instance.interval:
            self.initial.update(every=interval.every, period=interval.period)
        if is_built_in(self.instance):
            self.fields["enabled"].help_text = "This task is built in. It can be disabled, but not deleted."

    def clean(self) -> None:
        super().clean()
        every, period = self.cleaned_data.get("every"), self.cleaned_data.get("period", "")
        others = sum(bool(self.cleaned_data.get(name)) for name in _OTHER_SCHEDULES)
        if self.errors:
            return
        if bool(every) + others != 1:
            self.add_error("every", "Give either an interval or one of the other schedules.")
        elif every and self.instance.task == CHECK_TASK and timedelta(**{period: every}) >= ALERT_WINDOW:
            self.add_error("every", "A check looks back 24 hours, so it must run more often than that.")
        elif _is_the_check(self.instance) and (field := self._field_that_skips_days()):
            self.add_error(field, _EVERY_DAY)
        elif every:
            # Found or made, never changed: other tasks may share the old one.
            same = models.IntervalSchedule.objects.filter(every=every, period=period)
            self.instance.interval = same.first() or same.create(every=every, period=period)
        else:
            self.instance.interval = None

    def _field_that_skips_days(self) -> str | None:
        if (crontab := self.cleaned_data.get("crontab")) and not _runs_every_day(crontab):
            return "crontab"
        return next((name for name in ("clocked", "one_off") if self.cleaned_data.get(name)), None)

    def _post_clean(self) -> None:
        # The model would repeat, in its own words, what is wrong with the schedule.
        if not self.errors:
            super()._post_clean()  # type: ignore[misc]


class ScheduleAdmin(ModelAdmin):
    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django's page would only blame the administrator's permissions."""
        rows, counts, forbidden, protected = super().get_deleted_objects(objs, request)
        if forbidden:
            messages.warning(request, _BUILT_IN)
        return rows, counts, forbidden, protected


class TaskAdmin(ScheduleAdmin, beat.PeriodicTaskAdmin):
    form = TaskForm
    change_form_template = change_list_template = date_hierarchy = None
    list_display = ["name", "enabled", "schedule", "last_run"]
    list_filter = ["enabled"]
    actions = ["run_tasks"]  # the others update in bulk, which the audit trail would miss
    last_run = time_of("last_run_at", "last run")
    fieldsets = [
        (None, {"fields": ["name", "task", "enabled", "every", "period", "last_run"]}),
        (
            "Other schedules",
            {"fields": [*_OTHER_SCHEDULES, "start_time", "one_off"], "classes": ["collapse"]},
        ),
    ]

    @admin.action(description="Run selected tasks")
    def run_tasks(self, request: HttpRequest, queryset: QuerySet[models.PeriodicTask]) -> None:
        """Through the database. The library's goes through the broker, which may be down."""
        ask_for_turns(queryset.values_list("pk", flat=True), timezone.now())
        self.message_user(request, "A worker will run them within a few seconds.")

    @admin.display()
    def schedule(self, task: models.PeriodicTask) -> str:
        return str(task.crontab.human_readable if task.crontab else task.scheduler)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["task", "last_run"] if obj else ["last_run"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """This also keeps a built-in task's schedule from being deleted."""
        return super().has_delete_permission(request) and not (obj and is_built_in(obj))


_SCHEDULES = [models.IntervalSchedule, models.ClockedSchedule, models.SolarSchedule]
admin.site.unregister([models.PeriodicTask, models.CrontabSchedule, *_SCHEDULES])
admin.site.register(models.PeriodicTask, TaskAdmin)
admin.site.register(_SCHEDULES, ScheduleAdmin)
admin.site.register(models.CrontabSchedule, ScheduleAdmin, form=CrontabForm)
