"""Applying what tools say about assets.

Several tools and people describe the same asset, so none may overwrite the others. Each teller's last word
is kept as a `Claim`, and only the difference from it reaches the asset. Anyone can send any `source`, so
tokens of different names are different tellers.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from alerts.accounts.audit.actor import Actor, acting_as
from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.accounts.models import Token
from alerts.facts.catalog.changes import WATCHED, Author, Change, announce, changed_fields
from alerts.facts.catalog.claims import Said, Teller, retell, values_of
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset, AssetType, Claim, asset_label, lineage_changed
from alerts.facts.catalog.reporter import NO_TOKEN, Reporter
from alerts.facts.catalog.reports import AssetDetails
from deliveries.db.locks import catalog_lock
from deliveries.db.sql import insert_rows, matching, select, update_rows, upsert_rows

# Rules and mutes choose by tags and domains.
_WHO_HEARS = ("owners", "followers", "assignees", "mentions", "channels", "tags", "domain", "severity")
COLUMNS = (*_WHO_HEARS, "display_name", "description", "url", "runbook", "file")
_KEY = ("asset", "teller", "token")
_Link = Asset.upstream.through

ClaimKey = tuple[int, Teller]  # an asset's id, and who describes it
Claims = dict[ClaimKey, Said]


class Description(NamedTuple):
    asset: AssetKey
    teller: str  # usually the report's source
    at: datetime
    details: AssetDetails
    reporter: Reporter = NO_TOKEN


def describe_assets(descriptions: Sequence[Description]) -> None:
    """Create the assets and bring them up to date. A teller's older word never replaces its newer one."""
    if not descriptions:
        return
    with catalog_lock():
        upstream = [_upstream_keys(description) for description in descriptions]
        ids = asset_ids([d.asset for d in descriptions] + [key for keys in upstream for key in keys])
        told = [(ids[d.asset], Teller(d.teller, d.reporter.token)) for d in descriptions]
        last = dict(zip(told, descriptions, strict=True))
        before = _claims(id__in=matching(Claim, _KEY, [(pk, *teller) for pk, teller in last]))
        after = {key: dict(before.get(key, {})) for key in last}
        for claim, description, keys in zip(told, descriptions, upstream, strict=True):
            said, moment, details = after[claim], description.at.timestamp(), description.details
            for name in details.given_details():
                field = "url" if name == "link" else name
                if (value := getattr(details, name)) is not None and moment >= said.get(field, [0])[0]:
                    if name == "upstream":
                        value = sorted({ids[key] for key in keys} - {ids[description.asset]})
                    said[field] = [moment, value]
        changed = {key: said for key, said in after.items() if values_of(said) != values_of(before.get(key))}
        if changed:
            after |= _apply(changed, last)
        rows = [
            (pk, *teller, said)
            for (pk, teller), said in after.items()
            if said != before.get((pk, teller), {})
        ]
        upsert_rows(Claim, [*_KEY, "said"], rows, key_fields=len(_KEY))


def link_assets(links: Iterable[tuple[int, int]]) -> None:
    """Add links, each from an asset to one upstream of it."""
    if insert_rows(_Link, ["from_asset", "to_asset"], sorted(set(links)), returning=["id"]):
        lineage_changed.send(Asset)


def _upstream_keys(description: Description) -> list[AssetKey]:
    asset = description.asset
    usual = AssetType.PIPELINE if asset.type in WORKFLOW_TYPES else AssetType.TABLE
    return [
        AssetKey(other.name, other.source or asset.source, other.type or usual, asset.environment)
        for other in description.details.upstream or ()
    ]


def _claims(**condition: Any) -> Claims:
    rows = Claim.objects.filter(**condition).values_list(*_KEY, "said")
    return {(asset_id, Teller(teller, token)): said for asset_id, teller, token, said in rows}


def _apply(changed: Claims, descriptions: Mapping[ClaimKey, Description]) -> Claims:
    """Change the assets. Returns the claims that changed with them, such as what was set by hand."""
    stored = Asset.objects.filter(id__among={pk for pk, _ in changed}).values(
        "id", "name", "source", "environment", *COLUMNS
    )
    assets: dict[int, dict[str, Any]] = {row["id"]: {**row, "upstream": []} for row in stored}
    links = _links(assets)
    for asset_id, upstream_id in links:
        assets[asset_id]["upstream"].append(upstream_id)
    before = _claims(asset__among=assets)
    claims: defaultdict[int, dict[Teller, Said]] = defaultdict(dict)
    for (asset_id, teller), said in before.items():
        claims[asset_id][teller] = dict(said)
    working = Token.reporting_names()
    audited, news = defaultdict(list), []
    # What is first said of an asset changes nothing that anyone knew.
    described = {pk for (pk, _), said in before.items() if not said.keys().isdisjoint(WATCHED)}
    for (asset_id, teller), said in changed.items():
        asset, was = assets[asset_id], dict(assets[asset_id])
        retell(asset, claims[asset_id], teller, said, working)
        description = descriptions[asset_id, teller]
        if asset_id in described:
            fields = changed_fields(was, asset)
            news.append(Change(asset_id, description.asset.type, _author_of(description), fields))
        if changes := {name: (was[name], asset[name]) for name in _WHO_HEARS if was[name] != asset[name]}:
            label = asset_label(asset["name"], asset["source"], asset["environment"])
            audited[_actor_of(description)].append(AuditedRow(asset_id, label, changes))
    _audit(audited)
    announce(news)

    names = ["id", *COLUMNS]
    update_rows(Asset, names, [[asset[name] for name in names] for asset in assets.values()])
    wanted = {(pk, upstream_id) for pk, asset in assets.items() for upstream_id in asset["upstream"]}
    link_assets(wanted - links.keys())
    if dropped := [links[link] for link in links.keys() - wanted]:
        _Link.objects.filter(id__among=dropped).delete()
        lineage_changed.send(Asset)
    after = {(pk, teller): said for pk, told in claims.items() for teller, said in told.items()}
    return {key: said for key, said in after.items() if said != before.get(key)}


def _links(ids: Collection[int]) -> dict[tuple[int, int], int]:
    rows = select(_Link, ["from_asset", "to_asset", "id"], where="from_asset", among=ids)
    return {(asset_id, upstream_id): pk for asset_id, upstream_id, pk in rows}


def _audit(changes: Mapping[Actor, list[AuditedRow]]) -> None:
    for actor, subjects in changes.items():
        with acting_as(*actor):
            record(Action.CHANGED, Asset, subjects)


def _author_of(description: Description) -> Author:
    """Only an event can name who made the change."""
    report = description.details
    name = getattr(report, "updated_by", "") or _actor_of(description).name
    return Author(name, description.asset.source, getattr(report, "is_bot", False))


def _actor_of(description: Description) -> Actor:
    token, address = description.reporter.token, description.reporter.address
    return Actor(f"token {token}" if token else f"source {description.asset.source}", address)
