"""Shapes that a stream has not taken before, though each of their batches may be inside the band.

Batches are taken in blocks, each noted as its smallest, mean and largest. A shape is a few blocks in a row.
It is new if it is further from the nearest earlier shape than shapes lately have been from theirs.
"""

from math import dist, inf, sqrt
from typing import NamedTuple, TypedDict

from .packing import pack, unpack
from .records import Breach, Direction
from .sensitivity import widening
from .settings import DetectorSettings
from .wording import number

QUIET_BATCHES = 200  # after any breach: what follows one is bound to look new
STEP_BLOCKS = 200
HOUR, DAY, WEEK = 3_600, 86_400, 604_800
SAME_TIME = 2 * HOUR
TIMES_KEPT = 20
FIGURES, CHARACTERS = 3, 16  # of a block
GLANCE = 12  # blocks among which a like shape is nearly always found


class Zoom(NamedTuple):
    batches: int  # in a block
    blocks: int  # in a shape
    kept: int  # blocks
    first: int  # blocks before it starts
    fade: int  # blocks over which the record fades
    over_record: float
    over_step: float  # keeps plain noise from setting records
    floor: float  # of the roots' mean; a flat stream has no other measure


ZOOMS = (
    Zoom(batches=3, blocks=3, kept=120, first=60, fade=300, over_record=1.3, over_step=2.5, floor=0.04),
    Zoom(batches=12, blocks=2, kept=200, first=15, fade=1_000, over_record=1, over_step=1.5, floor=0.05),
)


class Memory(TypedDict):
    blocks: str  # square roots, so that a fall to little counts beside a tall spike
    count: int
    record: float
    waiting: list[float]  # the latest distances; a shape must not raise the record that its own end faces
    step: float  # the mean distance from one shape to the next


class Shapes(TypedDict):
    batches: list[float]  # of the longest block, so far
    ends: list[float]  # the times at which the last two such blocks ended
    memories: list[Memory]  # one for each zoom
    quiet: int  # batches since the last breach
    times: list[int]  # of the latest new shapes


def start() -> Shapes:
    memories: list[Memory] = [
        {"blocks": "", "count": 0, "record": 0, "waiting": [], "step": 0} for _ in ZOOMS
    ]
    return {"batches": [], "ends": [0, 0], "memories": memories, "quiet": QUIET_BATCHES, "times": []}


def observe(
    state: Shapes, rows: float, at: float, settings: DetectorSettings, is_breach: bool
) -> Breach | None:
    """`is_breach` says that another detector has found fault with this batch."""
    batches = state["batches"]
    batches.append(rows)
    state["quiet"] = 0 if is_breach else state["quiet"] + 1
    if len(batches) % ZOOMS[0].batches:
        return None
    found = None
    for zoom, memory in zip(ZOOMS, state["memories"], strict=True):
        if not len(batches) % zoom.batches:
            found = _take_block(memory, zoom, batches[-zoom.batches :], widening(settings)) or found
    if len(batches) == ZOOMS[-1].batches:
        batches.clear()
        state["ends"] = [state["ends"][-1], at]
    if not found:
        return None
    is_news = state["quiet"] > QUIET_BATCHES and not _recurs(state, found[0], at)
    if not state["times"] or at - state["times"][-1] > HOUR:
        state["times"] = [*state["times"][1 - TIMES_KEPT :], int(at)]
    if not is_news:
        return None
    state["quiet"] = 0
    return _breach(rows, *found)


def _recurs(state: Shapes, zoom: Zoom, at: float) -> bool:
    """The blocks of a fast stream do not reach back to yesterday, or to last weekend."""
    reach = (state["ends"][1] - state["ends"][0]) / ZOOMS[-1].batches * zoom.batches * zoom.kept

    def was_new(ago: int) -> bool:
        return ago > reach and any(abs(at - ago - then) <= SAME_TIME for then in state["times"])

    return was_new(WEEK) or was_new(2 * WEEK) or (was_new(DAY) and was_new(2 * DAY))


def _take_block(
    memory: Memory, zoom: Zoom, batches: list[float], wider: float
) -> tuple[Zoom, list[float], list[float]] | None:
    """The shape that this block ends and the nearest earlier one, if it is new."""
    block = sqrt(min(batches)), sqrt(sum(batches) / len(batches)), sqrt(max(batches))
    memory["blocks"] = memory["blocks"][(1 - zoom.kept) * CHARACTERS :] + pack("f", block)
    memory["count"] += 1
    compared = memory["count"] - 2 * zoom.blocks - 4
    if compared <= 0:
        return None

    size, waiting = zoom.blocks * FIGURES, memory["waiting"]
    due = waiting.pop(0) if len(waiting) == zoom.blocks else 0
    record = memory["record"] = max(memory["record"] * (1 - 1 / zoom.fade), due)
    figures = unpack("f", memory["blocks"][-GLANCE * CHARACTERS :])
    shape = figures[-size:]
    # A distance under this can neither fire nor raise the record before it has faded.
    harmless = record * (1 - zoom.blocks / zoom.fade) * min(wider, 1)
    distance, nearest = _nearest(figures, shape, harmless)
    if distance > harmless:
        distance, nearest = _nearest(unpack("f", memory["blocks"]), shape, harmless)
    waiting.append(distance)

    step = memory["step"]
    memory["step"] += (dist(shape, figures[-2 * size : -size]) - step) / min(compared, STEP_BLOCKS)
    floor = zoom.floor * sum(shape) / size * sqrt(zoom.blocks)
    limit = wider * max(zoom.over_record * record, zoom.over_step * step, floor)
    return (zoom, shape, nearest) if distance > limit and memory["count"] > zoom.first else None


def _nearest(figures: list[float], shape: list[float], near_enough: float) -> tuple[float, list[float]]:
    """Among the shapes that end before this one begins, latest first."""
    size, best, nearest = len(shape), inf, shape
    for first in range(len(figures) - 2 * size, -1, -FIGURES):
        earlier = figures[first : first + size]
        if (distance := dist(shape, earlier)) < best:
            best, nearest = distance, earlier
            if best <= near_enough:
                break
    return best, nearest


def _breach(rows: float, zoom: Zoom, shape: list[float], nearest: list[float]) -> Breach:
    def in_words(roots: list[float]) -> str:
        mean = sum(root * root for root in roots[1::FIGURES]) / zoom.blocks
        return f"{number(min(roots) ** 2)} to {number(max(roots) ** 2)} rows, {number(mean)} on average"

    direction: Direction = "up" if sum(shape) > sum(nearest) else "down"
    message = (
        f"Throughput has taken a new shape. Its last {zoom.batches * zoom.blocks} batches had "
        f"{in_words(shape)}; the most alike earlier ones had {in_words(nearest)}."
    )
    return Breach("warning", message, {"rows": rows}, direction)
