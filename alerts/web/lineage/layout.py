"""Where the boxes and lines go, from Graphviz. It sees only numbers, never a name."""

from functools import lru_cache
from threading import Lock
from typing import NamedTuple

WIDTH, HEIGHT = 196, 46
_MARGIN = 34  # has room for the buttons that unfold
_INCH = 72
_ONE_AT_A_TIME = Lock()  # Graphviz keeps global state


class Layout(NamedTuple):
    width: int
    height: int
    corners: list[tuple[int, int]]  # of each box, top left
    paths: list[str]  # of each link, for SVG


@lru_cache(maxsize=64)
def lay_out(boxes: int, links: tuple[tuple[int, int], ...]) -> Layout:
    """From left to right. A link is two positions among the boxes."""
    import pygraphviz

    with _ONE_AT_A_TIME:
        # The limits bound the time that a tangle of hundreds takes.
        effort = {"nslimit": 2, "nslimit1": 2, "mclimit": 0.2, "splines": "none"} if len(links) > 120 else {}
        graph = pygraphviz.AGraph(directed=True, rankdir="LR", nodesep=0.2, ranksep=0.7, **effort)
        try:
            size = {"width": WIDTH / _INCH, "height": HEIGHT / _INCH}
            graph.node_attr.update(shape="box", label="", fixedsize="true", **size)
            graph.edge_attr.update(arrowhead="none", tailport="e", headport="w")
            graph.add_nodes_from(range(boxes))
            graph.add_edges_from(links)
            graph.layout("dot")
            left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))
            centres = [graph.get_node(box).attr["pos"] for box in range(boxes)]
            splines = [graph.get_edge(*link).attr["pos"] for link in links]
        finally:
            graph.close()

    def point(text: str) -> tuple[int, int]:
        x, y = map(float, text.split(","))
        return round(x - left + _MARGIN), round(top - y + _MARGIN)

    corners = [(x - WIDTH // 2, y - HEIGHT // 2) for x, y in map(point, centres)]

    def path(link: tuple[int, int], spline: str | None) -> str:
        if spline and not effort:
            start, *rest = (f"{x} {y}" for x, y in map(point, spline.split()))
            return f"M{start}C{' '.join(rest)}"
        (x1, y1), (x2, y2) = corners[link[0]], corners[link[1]]
        x1, y1, y2 = x1 + WIDTH, y1 + HEIGHT // 2, y2 + HEIGHT // 2
        return f"M{x1} {y1}C{x1 + 40} {y1} {x2 - 40} {y2} {x2} {y2}"

    width, height = round(right - left) + 2 * _MARGIN, round(top - bottom) + 2 * _MARGIN
    return Layout(width, height, corners, list(map(path, links, splines)))
