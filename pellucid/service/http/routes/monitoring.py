"""Health, metrics, and what a key may do."""

from flask import Response
from flask_openapi import APIBlueprint, Tag
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from pellucid.jobs.metrics import JobCollector
from pellucid.schemas.replies import CallerReply, Live, Ready
from pellucid.service.http.exchange import exchange
from pellucid.service.http.views import JSON, Answer, core, fast, needs, reply
from pellucid.telemetry import metrics

api = APIBlueprint("operations", __name__, abp_tags=[Tag(name="Operations")])


@api.get("/v2/health/live", responses={200: Live})
@fast
def live() -> Answer:
    """Is the service up?

    Needs no key and no storage.
    """
    return Live().to_json(), 200, JSON


@api.get("/v2/health/ready", responses={200: Ready})
def ready() -> Response:
    """Can every request be served?

    Needs no key. 503 while storage does not answer, or the first start compiles its kernels.
    """
    core().check_ready()
    return reply(Ready())


@api.get("/me", responses={200: CallerReply})
def read_caller() -> Response:
    """See your key's name, team and scopes"""
    name, team, scopes = exchange().caller
    return reply(CallerReply(name=name, team=team, scopes=sorted(scopes), keyed=name is not None))


@api.get("/metrics", responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}})
@needs("metrics")
def read_metrics() -> Response:
    """Metrics for Prometheus"""
    text = metrics.render(JobCollector(core().store, core().queue, core().settings))
    return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)
