"""A stand-in for Dagster's GraphQL API."""

from tests.support.sources import StandIn, ago

WRAPPED = {
    "message": "DagsterExecutionStepExecutionError: Error occurred while executing op",
    "cause": {"message": "KeyError: 'id'\n", "stack": ['  File "job.py", line 3\n']},
}


class Dagster(StandIn):
    def __init__(self):
        super().__init__()
        self.runs = {}
        self.events = [[{}, {}], [{"stepKey": "extract", "error": WRAPPED}, {"message": "Execution failed"}]]

    def run(self, pk, status, seconds_ago=60, job="load", tags=(), **fields):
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


def found(kind, **fields):
    return {"data": {"found": {"__typename": kind, **fields}}}
