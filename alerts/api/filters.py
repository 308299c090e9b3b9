from typing import Annotated, Any

from django.db.models import QuerySet
from pydantic import Field

from alerts.api.paging import Paging
from alerts.catalog.models import Asset
from alerts.intake.fields import OptionalName

Id = Annotated[int, Field(ge=0, lt=2**63)]


class ByWorkflow(Paging):
    workflow: OptionalName = ""
    source: OptionalName = ""

    def asset_ids(self) -> list[int] | None:
        """None if the query names no workflow."""
        named = {field: value for field, value in (("name", self.workflow), ("source", self.source)) if value}
        return list(Asset.objects.filter(**named).values_list("id", flat=True)) if named else None

    def narrow(self, rows: QuerySet[Any], asset_field: str) -> QuerySet[Any]:
        ids = self.asset_ids()
        return rows if ids is None else rows.filter(**{f"{asset_field}__among": ids})
