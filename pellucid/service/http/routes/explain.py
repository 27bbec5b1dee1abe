"""/explain and /repair: a route for each method that answers at once, and for each kind of job."""

import inspect

from flask import Response
from flask_openapi import APIBlueprint, Tag

from pellucid.jobs.kinds import KINDS, Kind
from pellucid.schemas.replies import InstantReply, JobReply
from pellucid.schemas.requests import JobHeaders
from pellucid.service.http.bodies import read_json
from pellucid.service.http.exchange import exchange
from pellucid.service.http.views import JSON, Answer, core, fast, json_body, needs, reply
from pellucid.service.operations.instant import INSTANT, Instant
from pellucid.structs import to_json

api = APIBlueprint("explain", __name__, abp_tags=[Tag(name="Explanations")])


def _add_instant_route(method: Instant) -> None:
    summary, _, description = method.about.partition("\n\n")

    @api.post(
        f"/explain/{method.name}",
        endpoint=method.name,
        operation_id=f"explain_{method.name}",
        summary=summary,
        description=description,
        request_body=json_body(method.request_type),
        responses={200: method.schema("ModelReply", method.reply_type, InstantReply)},
    )
    @fast
    @needs("explain")
    def explain() -> Answer:
        asked = read_json(method.request_type)
        loaded = core().model(asked.model)
        result = method.explain(core(), loaded, asked.rows, asked, asked.origin)
        return to_json({"model_id": loaded.model.id, **result.reply()}), 200, JSON


def _add_job_route(kind: Kind) -> None:
    @api.post(
        kind.path,
        endpoint=kind.name,
        operation_id=kind.path[1:].replace("/", "_"),
        summary=kind.analysis.title or kind.name,
        description=f"{kind.analysis.question}\n\n{inspect.getdoc(kind.analysis)}".strip(),
        request_body=json_body(kind.request_type),
        responses={202: JobReply},
    )
    @needs("explain")
    @needs("manage" if kind.makes_model else "explain")
    def submit(header: JobHeaders) -> Response:
        tracer = core().tracer
        job = core().submissions.submit(
            kind,
            read_json(kind.request_type),
            request_id=exchange().id,
            submitted_by=exchange().caller.name,
            idempotency_key=header.idempotency_key,
            traceparent=tracer.traceparent() if tracer else None,
        )
        return reply(JobReply.of(job), 202, f"/jobs/{job.job_id}")


for _method in INSTANT:
    _add_instant_route(_method)
for _kind in KINDS:
    _add_job_route(_kind)
