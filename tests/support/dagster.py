"""A stand-in for Dagster's GraphQL API. Its answers have the shapes of 1.13.33's."""

from tests.support.receivers import Answer
from tests.support.sources import StandIn, ago

WRAPPED = {
    "message": "DagsterExecutionStepExecutionError: Error occurred while executing op",
    "cause": {"message": "KeyError: 'id'\n", "stack": ['  File "job.py", line 3\n']},
}


class Dagster(StandIn):
    has_job_owners = True

    def __init__(self):
        super().__init__()
        self.runs, self.built = {}, {}
        started = [event("RunStartEvent"), event("EngineEvent")]
        self.events = [started, [failure("extract"), event("RunFailureEvent", message="Execution failed")]]
        self.repository = {"pipelines": [], "schedules": [], "assetNodes": []}
        self.broken_locations = []

    def job(self, name, **fields):
        self.repository["pipelines"].append({"name": name, "description": None, "tags": [], **fields})

    def schedule(self, name, job, cron, status="RUNNING", **fields):
        timing = {"cronSchedule": str(cron), "executionTimezone": "UTC", "scheduleState": {"status": status}}
        self.repository["schedules"].append({"name": name, "pipelineName": job, **timing, **fields})

    def asset(self, name, reads=(), jobs=(), **fields):
        links = {"dependencyKeys": list(map(key, reads)), "jobNames": ["__ASSET_JOB", *jobs]}
        self.repository["assetNodes"].append({"assetKey": key(name), **links, **fields})

    def run(self, pk, status, seconds_ago=60, job="load", tags=(), built=(), **fields):
        self.built[pk] = [{"assetKey": key(name)} for name in built]
        at = ago(seconds=seconds_ago).timestamp() + 0.25
        self.runs[pk] = {
            "runId": pk,
            "jobName": job,
            "status": status,
            "endTime": at if status in ("SUCCESS", "FAILURE", "CANCELED") else None,
            "updateTime": at,
            "tags": [{"key": key, "value": value} for key, value in dict(tags).items()],
            **fields,
        }

    def respond(self, request, query):
        asked = request.json["variables"]
        if "workspaceOrError" in request.json["query"]:
            return self.workspace(request.json["query"])
        if "assets" in asked:
            nodes = self.repository["assetNodes"]
            return {"data": {"assetNodes": [node for node in nodes if node["assetKey"] in asked["assets"]]}}
        if "runs" in asked:
            built = [self.runs[pk] | {"assetMaterializations": self.built[pk]} for pk in asked["runs"]]
            return found("Runs", results=built)
        if "run" in asked:
            page = int(asked["cursor"] or 0)
            more = {"cursor": str(page + 1), "hasMore": page + 1 < len(self.events)}
            return found("EventConnection", events=self.events[page], **more)
        ids = list(reversed(self.runs))
        ids = ids[ids.index(asked["cursor"]) + 1 :] if asked["cursor"] else ids
        changed = [
            self.runs[pk] for pk in ids if self.runs[pk]["updateTime"] > asked["filter"]["updatedAfter"]
        ]
        return found("Runs", results=changed[:2])

    def workspace(self, query):
        if "DefinitionOwner" in query and not self.has_job_owners:
            return Answer(400, {"data": None, "errors": [{"message": "Unknown type 'UserDefinitionOwner'."}]})
        loaded = {"__typename": "RepositoryLocation", "repositories": [self.repository]}
        locations = {"main": loaded} | {name: {"__typename": "PythonError"} for name in self.broken_locations}
        entries = [{"name": name, "locationOrLoadError": location} for name, location in locations.items()]
        return found("Workspace", locationEntries=entries)


def key(name):
    return {"path": name.split("/")}


def event(kind, **fields):
    return {"__typename": kind, **fields}


def failure(step):
    return event("ExecutionStepFailureEvent", stepKey=step, error=WRAPPED)


def found(kind, **fields):
    return {"data": {"found": {"__typename": kind, **fields}}}
