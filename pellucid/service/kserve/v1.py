"""/v1: KServe's V1 protocol."""

from typing import Any

from flask import Response
from flask_openapi import APIBlueprint, Tag

from pellucid.loading.networks import Loaded
from pellucid.schemas.kserve_v1 import (
    ModelReadiness,
    V1ExplainRequest,
    V1ModelList,
    V1PredictReply,
    V1PredictRequest,
)
from pellucid.schemas.parsing import StructT, parse_object, validated
from pellucid.schemas.requests import ModelPath
from pellucid.service.http.bodies import read_bytes
from pellucid.service.http.views import (
    JSON,
    Answer,
    core,
    fast,
    json_body,
    json_content,
    needs,
    reply,
)
from pellucid.service.kserve.predictions import Prediction, predict, prediction_of, served
from pellucid.service.operations.instant import INSTANT, method_named
from pellucid.structs import to_json

api = APIBlueprint("kserve", __name__, abp_tags=[Tag(name="KServe V1")])

_EXPLAIN_REQUESTS = {
    method.name: method.schema("V1Request", method.options_type, V1ExplainRequest)
    for method in INSTANT
}
_EXPLAIN_REPLIES = [
    method.schema("V1Reply", method.reply_type, V1PredictReply) for method in INSTANT
]

# Without "string:", flask-openapi takes the verb's colon for a converter's.
_PREDICT, _EXPLAIN = "/v1/models/<string:model>:predict", "/v1/models/<string:model>:explain"


@api.get("/v1/models", responses={200: V1ModelList})
def list_served() -> Response:
    """List the models by name"""
    return reply(V1ModelList(models=list(core().store.models.references())))


@api.get("/v1/models/<model>", responses={200: ModelReadiness})
def is_ready(path: ModelPath) -> Response:
    """Is a model ready?"""
    unloaded = core().model(path.model).unloaded
    return reply(ModelReadiness(name=path.model, ready=not unloaded))


@api.post(_PREDICT, request_body=json_body(V1PredictRequest), responses={200: V1PredictReply})
@fast
@needs("explain")
def predict_v1(path: ModelPath) -> Answer:
    """Predict, without explaining"""
    asked = _with_parameters(parse_object(read_bytes(), core().settings), V1PredictRequest)
    loaded = served(core(), path.model)
    prediction = predict(core(), loaded.network, asked.instances, asked)
    return to_json(_fields(loaded, prediction)), 200, JSON


@api.post(
    _EXPLAIN,
    request_body=json_body(*_EXPLAIN_REQUESTS.values()),
    responses={200: json_content(*_EXPLAIN_REPLIES)},
)
@fast
@needs("explain")
def explain_v1(path: ModelPath) -> Answer:
    """Predict and explain

    The `explanations` are those of the `method`'s own route under `/explain`.
    """
    body = parse_object(read_bytes(), core().settings)
    method = method_named(_with_parameters(body, V1ExplainRequest).method)
    asked = _with_parameters(body, _EXPLAIN_REQUESTS[method.name])
    loaded = served(core(), path.model)
    result = method.explain(core(), loaded, asked.instances, asked)
    return to_json(_fields(loaded, prediction_of(core(), result)) | result.reply()), 200, JSON


def _with_parameters(body: dict[str, Any], kind: type[StructT]) -> StructT:
    if isinstance(given := body.get("parameters"), dict):
        body = {name: given[name] for name in kind.model_fields if name in given} | body
    return validated(body, kind)


def _fields(loaded: Loaded, prediction: Prediction) -> dict[str, Any]:
    """Those of a `V1PredictReply`."""
    heads = prediction.heads

    def by_row(by_head: dict[str, Any]) -> Any:
        if len(heads) == 1:
            return by_head[heads[0].name]
        return [dict(zip(by_head, row, strict=True)) for row in zip(*by_head.values(), strict=True)]

    scores = {head.name: prediction.scores(head) for head in heads}
    labels = {
        head.name: head.spell(prediction.predicted[head.name])
        for head in heads
        if head.classes is not None
    }
    fields = {
        "model_id": loaded.model.id,
        "predictions": by_row(scores),
        "rules": {head.name: head.rule for head in heads},
        "left_out": dict(loaded.network.left_out),
    }
    return fields | {"labels": by_row(labels)} if labels else fields
