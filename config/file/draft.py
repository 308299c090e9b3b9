"""What a file changes in the catalog, worked out while no lock is held and written afterwards.

A catalog may have tens of thousands of entries, and a report that names a new workflow waits for its lock.
So the sections of assets only read. They leave the draft statements that each write a whole set.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, TypeVar

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.facts.catalog.models import Asset
from config.file.asset_names import noun_of
from config.file.catalog import Catalog
from config.file.referents import Referent, StoredNames
from config.file.session import Applied, Session

V = TypeVar("V")
Trail = Mapping[Action, Sequence[AuditedRow]]


class Draft(Session):
    """It shares its session's faults. Whatever has no row yet goes by a negative id until it is written."""

    def __init__(self, session: Session) -> None:
        vars(self).update(vars(session))
        self.outcome, self.stored = Applied({}, []), StoredNames()
        self._spare_ids = count(-1, -1)
        self.catalog = Catalog(self._spare_ids, self._added)
        self._foreseen: dict[int, tuple[Referent, str]] = {}
        self._ids: dict[int, int] = {}
        self._writes: list[Callable[[], object]] = []
        self._audited: defaultdict[Asset, dict[str, Any]] = defaultdict(dict)

    def for_a_trial(self) -> "Draft":
        """One whose faults count, and whose changes do not."""
        trial = Draft(self)
        trial.stored, trial.remarks = self.stored, []
        return trial

    def foresee(self, kind: Referent, name: str, **fields: Any) -> Any:
        """The row of a name that an earlier section lists, or a stand-in until that section creates it."""
        if name not in (rows := self.stored[kind]):
            rows[name] = kind.model(pk=next(self._spare_ids), **{kind.named_by: name}, **fields)
            self._foreseen[rows[name].pk] = kind, name
        return rows[name]

    def is_first_seen(self, asset: Asset) -> bool:
        """If so, nothing has been judged of it."""
        return asset.pk < 0

    def tell(self, asset: Asset, details: Sequence[str], audited: Mapping[str, Any] | None = None) -> None:
        """Add to the list of changes, and to the asset's one entry in the audit trail."""
        if not details:
            return
        if not self.is_first_seen(asset):
            self.changed(noun_of(asset), str(asset), details)
        if audited:
            self._audited[asset].update(audited)
        else:
            self._audited[asset].setdefault("file", (None, []))[1].extend(details)

    def tell_deleted(self, asset: Asset, noun: str) -> None:
        """Tell of one that is among `catalog.deleted`."""
        self.deleted(noun, str(asset))
        lost = {field.name: getattr(asset, field.name) for field in Asset._meta.fields[1:]}
        self._audited[asset].update({name: (value, None) for name, value in lost.items() if value})

    def later(self, write: Callable[[], object]) -> None:
        """It runs once the assets have their rows, and passes every id through `id_of`."""
        self._writes.append(write)

    def later_by_asset(self, write: Callable[[dict[int, V]], object], values: Mapping[int, V]) -> None:
        if values := {pk: value for pk, value in values.items() if pk not in self.catalog.deleted}:
            self.later(lambda: write({self._ids.get(pk, pk): value for pk, value in values.items()}))

    def id_of(self, drafted: int) -> int:
        return self._ids.get(drafted, drafted)

    def is_empty(self) -> bool:
        return not (self._writes or self._audited)

    def trail(self) -> Trail:
        rows = defaultdict(list)
        for asset, changes in self._audited.items():
            is_deleted = asset.pk in self.catalog.deleted
            action = Action.CREATED if asset.pk < 0 else Action.DELETED if is_deleted else Action.CHANGED
            rows[action].append(AuditedRow(asset.pk, str(asset), changes))
        return rows

    def write(self, stored: StoredNames) -> None:
        """`stored` has the rows that were foreseen."""
        self._ids = {pk: stored[kind][name].pk for pk, (kind, name) in self._foreseen.items()}
        self._ids |= self.catalog.write()
        for write in self._writes:
            write()

    def record(self, trail: Trail) -> None:
        for action, rows in trail.items():
            record(action, Asset, ((self._ids.get(pk, pk), name, changes) for pk, name, changes in rows))

    def _added(self, asset: Asset) -> None:
        self.created(noun_of(asset), str(asset))
        self._audited[asset] = {}
