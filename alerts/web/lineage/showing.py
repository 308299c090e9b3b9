"""The answer to a request for a lineage: a part of a page for htmx, and otherwise a page of its own."""

from collections.abc import Mapping

from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

from alerts.web.lineage.drawing import Drawing, Tie
from alerts.web.pages.ids import is_id
from alerts.web.pages.shell import is_htmx, render_page

DEPTHS: dict[str, int | None] = {"1": 1, "2": 2, "3": 3, "all": None}
_MOST_UNFOLDED = 100


def show_lineage(
    request: HttpRequest, subject: Model, focus: int, current: int, ties: Mapping[int, Tie] = {}
) -> HttpResponse:
    """For the page of `subject`. The drawing spreads from the asset `focus`, and marks `current`."""
    depth = request.GET.get("depth", "")
    depth = depth if depth in DEPTHS else "2"
    view = "list" if request.GET.get("view") == "list" else "graph"
    asked = request.GET.getlist("unfold")[:_MOST_UNFOLDED]
    unfolded = [int(pk) for pk in asked if is_id(pk)]
    drawing = Drawing(focus, DEPTHS[depth], unfolded, ties, current)

    def address(**changes: str | list[int]) -> str:
        query: dict[str, str | list[int]] = {"view": view, "depth": depth, "unfold": unfolded, **changes}
        return f"{request.path}?{urlencode(query, doseq=True)}"

    context = {
        "title": "Lineage",
        "subject": subject,
        "drawing": drawing,
        "here": address(),
        "views": [(name, address(view=name), name == view) for name in ("graph", "list")],
        "depths": [(name, address(depth=name, unfold=[]), name == depth) for name in DEPTHS],
        **(drawing.laid_out() if view == "graph" and drawing.total > 1 else {}),
    }
    if is_htmx(request):
        return render(request, "lineage/lineage.html", context)
    return render_page(request, "lineage/page.html", context)
