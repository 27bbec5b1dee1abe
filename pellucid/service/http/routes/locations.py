"""Registering a model or a data set from where it already is."""

from flask import Response
from flask_openapi import APIBlueprint, Tag

from pellucid.schemas.replies import DatasetReply, ModelReply
from pellucid.schemas.requests import DatasetLocation, ModelLocation
from pellucid.service.http.bodies import read_json
from pellucid.service.http.exchange import exchange
from pellucid.service.http.views import core, json_body, needs, reply

api = APIBlueprint("locations", __name__)


@api.post(
    "/models/register",
    tags=[Tag(name="Models")],
    request_body=json_body(ModelLocation),
    responses={200: ModelReply, 201: ModelReply},
)
@needs("manage")
def register_model() -> Response:
    """Register a model from a location

    As an upload, for files under a prefix that the operator allows.
    """
    model, new = core().locations.add_model(read_json(ModelLocation), exchange().caller.name)
    body = core().models.described(model)
    return reply(body, 201 if new else 200, f"/models/{model.id}")


@api.post(
    "/datasets/register",
    tags=[Tag(name="Data sets")],
    request_body=json_body(DatasetLocation),
    responses={200: DatasetReply, 201: DatasetReply},
)
@needs("manage")
def register_dataset() -> Response:
    """Register a data set from a location

    As an upload, for a file under a prefix that the operator allows.
    """
    dataset, new = core().locations.add_dataset(read_json(DatasetLocation), exchange().caller.name)
    body = DatasetReply.model_validate(dict(dataset))
    return reply(body, 201 if new else 200, f"/datasets/{dataset.id}")
