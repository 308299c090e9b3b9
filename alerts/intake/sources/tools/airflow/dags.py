"""DAGs as they are defined: their owners, their schedules, and the DAGs whose assets they wait for."""

from collections import defaultdict

from alerts.intake.sources.jobs import Definition, details, name_of
from alerts.intake.sources.tool import PollWindow
from alerts.intake.sources.tools.airflow.api import AirflowApi, Dag
from alerts.intake.sources.tools.airflow.timetables import Timetables
from alerts.intake.sources.web import suppress_refusal

NOBODY = "airflow"  # the owner of every task that names none


def definitions(api: AirflowApi, window: PollWindow) -> list[Definition]:
    dags, producers = _defined(api), _producers(api)
    timetables = Timetables(api, dags, window.notes.get("zones", {}), window.now)
    found = [
        Definition(
            name_of(dag.dag_id),
            details(
                owners=[owner for owner in dag.owners if owner.strip().lower() != NOBODY],
                tags=[tag.name for tag in dag.tags or ()],
                description=dag.description,
                upstream=None if producers is None else producers[dag.dag_id],
                link=api.link_to_dag(dag.dag_id),
            ),
            timetables.schedule_of(dag),
            paused=bool(dag.is_paused) or dag.scheduling_state == "draining",
        )
        for dag in dags
    ]
    window.notes["zones"] = timetables.zones
    return found


def _defined(api: AirflowApi) -> list[Dag]:
    """Airflow hides a DAG whose file no longer imports like a deleted one, but its runs are to be missed."""
    dags = api.dags()
    broken = {file for dag in dags if dag.is_hidden and dag.has_import_errors for file in dag.files}
    if broken:
        with suppress_refusal(403):
            broken &= api.files_with_import_errors()  # the DAG's flag outlives a file that is deleted
    return [dag for dag in dags if not dag.is_hidden or (dag.has_import_errors and broken & dag.files)]


def _producers(api: AirflowApi) -> defaultdict[str, set[str]] | None:
    """For each DAG, the DAGs that write the assets it waits for. None if the user may not read assets."""
    with suppress_refusal(403):
        producers: defaultdict[str, set[str]] = defaultdict(set)
        for asset in api.assets():
            for consumer in asset.consumers:
                producers[consumer.dag_id] |= {task.dag_id for task in asset.producing_tasks}
        return producers
    return None
