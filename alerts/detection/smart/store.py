"""Storing batches, in the same few statements for one or for thousands."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from alerts.common.fields import arrival_times
from alerts.detection.smart.models import MEASURES, Batch, Entity
from alerts.detection.smart.reports import BatchReport
from alerts.facts.backlog.queueing import await_judgement
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.reporter import NO_TOKEN, Reporter
from deliveries.db.locks import catalog_lock
from deliveries.db.sql import insert_rows, matching, upsert_rows, writing

EntityKey = tuple[int, str]

# A pipeline may report the measures of one batch separately. Of two values for one measure, the first stays.
_STORED = Batch._meta.db_table
_FILL_GAPS = "(entity_id, at) DO UPDATE SET {} WHERE {}".format(
    ", ".join(f'"{name}" = COALESCE({_STORED}."{name}", excluded."{name}")' for name in MEASURES),
    " OR ".join(f'({_STORED}."{name}" IS NULL AND excluded."{name}" IS NOT NULL)' for name in MEASURES),
)


def store_batches(reports: Sequence[BatchReport], reporter: Reporter = NO_TOKEN) -> None:
    pipelines = [AssetKey(r.pipeline, r.source, r.type, r.environment) for r in reports]
    reporter.ensure_may_report(pipelines)
    with writing():
        assets = asset_ids(dict.fromkeys(pipelines))
        keys = [(assets[pipeline], r.entity) for pipeline, r in zip(pipelines, reports, strict=True)]
        names = {key: r.entity_name for key, r in zip(keys, reports, strict=True) if r.entity_name}
        entities = _entity_ids(dict.fromkeys(keys, "") | names)

        batches: dict[tuple[int, datetime], tuple[float | None, ...]] = {}
        for r, key, now in zip(reports, keys, arrival_times(len(reports)), strict=True):
            identity = entities[key], r.at or now
            measures = r.rows, r.latency_ms, r.source_rows, r.target_rows
            known = batches.setdefault(identity, measures)
            if known is not measures:
                batches[identity] = tuple(b if a is None else a for a, b in zip(known, measures, strict=True))

        # Sorted, so that two requests cannot each wait for a row of the other.
        rows = [identity + batches[identity] for identity in sorted(batches)]
        shared = {"token": reporter.token or None}
        stored = insert_rows(
            Batch, ["entity", "at", *MEASURES], rows, shared=shared, on_conflict=_FILL_GAPS, returning=["id"]
        )
        await_judgement("batch", [pk for (pk,) in stored])


def _entity_ids(names: Mapping[EntityKey, str]) -> dict[EntityKey, int]:
    """Entities are created or renamed as need be. An empty name leaves the known one."""
    known = _known(names)
    news = [
        (*key, name) for key, name in names.items() if key not in known or name not in ("", known[key].name)
    ]
    if news:
        with catalog_lock():
            upsert_rows(Entity, ["asset", "key", "name"], news, key_fields=2)
        known = _known(names)
    return {key: entity.id for key, entity in known.items()}


def _known(keys: Mapping[EntityKey, str]) -> dict[EntityKey, Any]:
    found = Entity.objects.filter(id__in=matching(Entity, ["asset", "key"], list(keys)))
    return {(row.asset, row.key): row for row in found.values_list("asset", "key", "id", "name", named=True)}
