"""/v1: KServe's V1 protocol."""

from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Response, request
from flask_openapi import APIBlueprint, Tag

from pellucid.loading.networks import Loaded
from pellucid.schemas.kserve_v1 import (
    ModelReadiness,
    V1ExplainReply,
    V1ExplainRequest,
    V1ModelList,
    V1PredictReply,
    V1PredictRequest,
)
from pellucid.schemas.requests import ModelPath
from pellucid.service.http.access import require
from pellucid.service.http.bodies import read_json
from pellucid.service.http.fast_lane import JSON, Answer, Verb
from pellucid.service.http.views import core, json_body, reply
from pellucid.service.kserve.predictions import Prediction, predict, prediction_of, served
from pellucid.service.operations.core import Core
from pellucid.structs import to_json

api = APIBlueprint("kserve", __name__, abp_tags=[Tag(name="KServe V1")])

BODIES = [V1PredictRequest, V1ExplainRequest]

# Without "string:", flask-openapi takes the verb's colon for a converter's.
_PREDICT, _EXPLAIN = "/v1/models/<string:model>:predict", "/v1/models/<string:model>:explain"


@api.get("/v1/models", responses={200: V1ModelList})
def list_served() -> Response:
    """List the models by name"""
    return reply(V1ModelList(models=list(core().store.models.references())))


@api.get("/v1/models/<model>", responses={200: ModelReadiness})
def is_ready(path: ModelPath) -> Response:
    """Is a model ready?"""
    unloaded = core().model(path.model).model.id in core().networks.unloaded
    return reply(ModelReadiness(name=path.model, ready=not unloaded))


def answer_predict(core: Core, environ: WSGIEnvironment, name: str) -> Answer:
    require(environ, "explain")
    asked = read_json(environ, core.settings, V1PredictRequest)
    loaded = served(core, name)
    return to_json(_fields(loaded, predict(core, loaded.network, asked.instances))), JSON


def answer_explain(core: Core, environ: WSGIEnvironment, name: str) -> Answer:
    require(environ, "explain")
    asked = read_json(environ, core.settings, V1ExplainRequest)
    loaded = served(core, name)
    result = core.explain(loaded, asked.instances, asked)
    return to_json(_fields(loaded, prediction_of(core, result)) | result.reply()), JSON


VERBS: dict[str, Verb] = {_PREDICT: answer_predict, _EXPLAIN: answer_explain}


@api.post(_PREDICT, request_body=json_body(V1PredictRequest), responses={200: V1PredictReply})
def predict_v1(path: ModelPath) -> Answer:
    """Predict, without explaining"""
    return answer_predict(core(), request.environ, path.model)


@api.post(_EXPLAIN, request_body=json_body(V1ExplainRequest), responses={200: V1ExplainReply})
def explain_v1(path: ModelPath) -> Answer:
    """Predict and explain

    The `explanations` are those of `/explain/fcp`.
    """
    return answer_explain(core(), request.environ, path.model)


def _fields(loaded: Loaded, prediction: Prediction) -> dict[str, Any]:
    """Those of a `V1PredictReply`."""
    heads = loaded.network.heads

    def by_row(by_head: dict[str, Any]) -> Any:
        if len(heads) == 1:
            return by_head[heads[0].name]
        return [dict(zip(by_head, row, strict=True)) for row in zip(*by_head.values(), strict=True)]

    scores = {head.name: prediction.scores(head) for head in heads}
    labels = {
        head.name: [head.classes[index] for index in prediction.classes[head.name].tolist()]
        for head in heads
        if head.classes is not None
    }
    fields = {"model_id": loaded.model.id, "predictions": by_row(scores)}
    return fields | {"labels": by_row(labels)} if labels else fields
