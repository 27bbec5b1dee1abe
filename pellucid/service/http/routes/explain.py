"""/explain: FCP at once, and a route for each kind of job."""

import inspect
from wsgiref.types import WSGIEnvironment

from flask import Response, request
from flask_openapi import APIBlueprint, Tag

from pellucid.jobs.kinds import KINDS, Kind
from pellucid.schemas.replies import JobReply, ModelFcpReply
from pellucid.schemas.requests import FcpRequest, JobHeaders
from pellucid.service.http.access import require
from pellucid.service.http.bodies import read_json
from pellucid.service.http.envelope import REQUEST_ID
from pellucid.service.http.views import core, json_body, needs, reply
from pellucid.service.operations.core import Core
from pellucid.structs import to_json

FCP_PATH = "/explain/fcp"

api = APIBlueprint("explain", __name__, abp_tags=[Tag(name="Explanations")])


def answer_fcp(core: Core, environ: WSGIEnvironment) -> bytes:
    """The whole of the FCP route. The gateway calls it without going through Flask."""
    require(environ, "explain")
    asked = read_json(environ, core.settings, FcpRequest)
    loaded = core.model(asked.model)
    result = core.explain(loaded, asked.instances or [asked.instance], asked)
    return to_json({"model_id": loaded.model.id, **result.reply()})


@api.post(FCP_PATH, request_body=json_body(FcpRequest), responses={200: ModelFcpReply})
def explain_fcp() -> Response:
    """Explain instances at once

    Forward Composition Propagation: what each neuron is made of, as signed shares of the features.
    """
    return reply(answer_fcp(core(), request.environ))


def _add_job_route(kind: Kind) -> None:
    @api.post(
        f"/explain/{kind.name}",
        endpoint=kind.name,
        operation_id=f"explain_{kind.name}",
        summary=f"Start a job: {kind.name}",
        description=inspect.getdoc(kind.analysis),
        request_body=json_body(kind.request_type),
        responses={202: JobReply},
    )
    @needs("explain")
    def submit(header: JobHeaders) -> Response:
        tracer = core().tracer
        job = core().submissions.submit(
            kind,
            read_json(request.environ, core().settings, kind.request_type),
            request_id=request.environ[REQUEST_ID],
            idempotency_key=header.idempotency_key,
            traceparent=tracer.traceparent() if tracer else None,
        )
        return reply(JobReply.model_validate(dict(job)), 202, f"/jobs/{job.job_id}")


for _kind in KINDS:
    _add_job_route(_kind)
