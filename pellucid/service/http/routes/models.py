"""/models"""

from typing import Any

from flask import Response
from flask_openapi import APIBlueprint, Tag

from pellucid.model.metadata import Metadata
from pellucid.schemas.errors import RequestError
from pellucid.schemas.parsing import parse_json
from pellucid.schemas.replies import ModelPage, ModelReply
from pellucid.schemas.requests import (
    ModelFileQuery,
    ModelLocation,
    ModelPath,
    ModelUploadQuery,
    Retitling,
    UploadsQuery,
)
from pellucid.schemas.stored import StoredModel
from pellucid.service.http.bodies import read_json, read_upload, table_file
from pellucid.service.http.exchange import exchange
from pellucid.service.http.views import (
    BINARY,
    core,
    json_body,
    needs,
    no_content,
    page_reply,
    reply,
    schema_of,
)
from pellucid.service.operations.reference import Reference

api = APIBlueprint("models", __name__, abp_tags=[Tag(name="Models")])

_PARTS = {
    "model": BINARY,
    "external_data": {"type": "array", "items": BINARY},
    "preprocessor": BINARY,
    "reference": BINARY,
    "metadata": schema_of(Metadata),
}
_FILE = {"content": {"application/octet-stream": {"schema": BINARY}}}
_STORED: Any = {200: ModelReply, 201: ModelReply}
_UPLOAD = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": {"type": "object", "properties": _PARTS}},
        "application/octet-stream": {"schema": BINARY},
    },
}


@api.post("/models", request_body=_UPLOAD, responses=_STORED)
@needs("manage")
def upload_model(query: ModelUploadQuery) -> Response:
    """Upload a model

    An ONNX file, with its external data matched by file name. A `preprocessor` is an ONNX graph
    that runs before it, and `reference` a table of typical rows. 200 means that it was known.
    """
    parts = read_upload("max_model_bytes", "model", required=not query.base)
    if unknown := set(parts) - set(_PARTS):
        raise RequestError(f"The upload has a part {min(unknown)!r}; it may have {list(_PARTS)}.")
    upload: dict[str, Any] = (
        core().models.as_upload(query.base) if query.base else {"metadata": Metadata()}
    )
    if "model" in parts:
        sidecars = {file.filename or "": file.read() for file in parts.getlist("external_data")}
        file = parts["model"]
        upload |= {"model": file.read(), "sidecars": sidecars, "file_name": file.filename}
    elif "external_data" in parts:
        raise RequestError("External data must come with its 'model'.")
    if "metadata" in parts:
        given = parts["metadata"].read() or b"{}"
        upload["metadata"] = parse_json(given, core().settings, Metadata, "The metadata")
    if query.name:
        upload["metadata"] = Metadata.of(**dict(upload["metadata"]) | {"name": query.name})
    if "preprocessor" in parts:
        upload["preprocessor"] = parts["preprocessor"].read()
    if "reference" in parts and query.reference:
        raise RequestError("Give 'reference' as a file or as a data set, not both.")
    if "reference" in parts:
        upload["reference"] = table_file(parts["reference"])
    if query.reference:
        upload["reference"] = Reference.of_dataset(core().store, core().settings, query.reference)
    return _stored(*core().uploads.add_model(**upload, by=exchange().caller.name))


@api.post("/models/register", request_body=json_body(ModelLocation), responses=_STORED)
@needs("manage")
def register_model() -> Response:
    """Register a model from a location

    As an upload, for files under a prefix that the operator allows.
    """
    return _stored(*core().locations.add_model(read_json(ModelLocation), exchange().caller.name))


@api.get("/models", responses={200: ModelPage})
def list_models(query: UploadsQuery) -> Response:
    """List the models"""
    models, total = core().store.models.page(query.limit, query.offset, query.name)
    return page_reply(ModelPage, query, total, models=models)


@api.get("/models/<model>", responses={200: ModelReply})
def read_model(path: ModelPath) -> Response:
    """See how a model was read"""
    return reply(core().models.described(core().store.models.get(path.model)))


@api.get("/models/<model>/file", responses={200: _FILE})
@needs("manage")
def read_model_file(path: ModelPath, query: ModelFileQuery) -> Response:
    """Download a model's ONNX file, or another file that came with it"""
    blob, name = core().models.file(path.model, query.part)
    response = Response(core().store.blobs.stream(blob), mimetype="application/octet-stream")
    response.content_length = blob.size
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


@api.patch("/models/<model>", request_body=json_body(Retitling), responses={200: ModelReply})
@needs("manage")
def retitle_model(path: ModelPath) -> Response:
    """Give a model a title"""
    model = core().store.models.retitle(path.model, read_json(Retitling).title)
    return reply(core().models.described(model))


@api.delete("/models/<model>", responses={204: None})
@needs("manage")
def delete_model(path: ModelPath) -> Response:
    """Delete a model

    A name takes with it all its versions. 409 while a job needs one.
    """
    core().models.delete(path.model)
    return no_content()


def _stored(model: StoredModel, new: bool) -> Response:
    return reply(core().models.described(model), 201 if new else 200, f"/models/{model.id}")
