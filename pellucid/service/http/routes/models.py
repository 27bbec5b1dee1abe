"""/models"""

from flask import Response
from flask_openapi import APIBlueprint, Tag

from pellucid.model.metadata import Metadata
from pellucid.schemas.errors import RequestError
from pellucid.schemas.parsing import parse_json
from pellucid.schemas.replies import ModelPage, ModelReply, ModelSummary
from pellucid.schemas.requests import ModelFileQuery, ModelPath, UploadQuery, UploadsQuery
from pellucid.schemas.stored import StoredModel
from pellucid.service.http.bodies import read_upload, table_file
from pellucid.service.http.exchange import exchange
from pellucid.service.http.views import BINARY, core, needs, no_content, paging, reply, schema_of

api = APIBlueprint("models", __name__, abp_tags=[Tag(name="Models")])

_PARTS = {
    "model": BINARY,
    "external_data": {"type": "array", "items": BINARY},
    "preprocessor": BINARY,
    "reference": BINARY,
    "metadata": schema_of(Metadata),
}
_FILE = {"content": {"application/octet-stream": {"schema": BINARY}}}
_UPLOAD = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": _PARTS, "required": ["model"]}
        },
        "application/octet-stream": {"schema": BINARY},
    },
}


@api.post("/models", request_body=_UPLOAD, responses={200: ModelReply, 201: ModelReply})
@needs("manage")
def upload_model(query: UploadQuery) -> Response:
    """Upload a model

    An ONNX file, with its external data matched by file name. A `preprocessor` is an ONNX graph
    that runs before it, and `reference` a table of typical rows. 200 means that it was known.
    """
    parts = read_upload("max_model_bytes", "model")
    if unknown := set(parts) - set(_PARTS):
        raise RequestError(f"The upload has a part {min(unknown)!r}; it may have {list(_PARTS)}.")
    given = parts["metadata"].read() if "metadata" in parts else b""
    metadata = parse_json(given or b"{}", core().settings, Metadata, "The metadata")
    if query.name:
        metadata = Metadata.of(**{**dict(metadata), "name": query.name})
    sidecars = {file.filename or "": file.read() for file in parts.getlist("external_data")}
    model, new = core().uploads.add_model(
        parts["model"].read(),
        sidecars,
        metadata,
        preprocessor=parts["preprocessor"].read() if "preprocessor" in parts else None,
        reference=table_file(parts["reference"]) if "reference" in parts else None,
        file_name=parts["model"].filename,
        by=exchange().caller.name,
    )
    return reply(_described(model), 201 if new else 200, f"/models/{model.id}")


@api.get("/models", responses={200: ModelPage})
def list_models(query: UploadsQuery) -> Response:
    """List the models"""
    models, total = core().store.models.page(query.limit, query.offset, query.name)
    summaries = [ModelSummary.model_validate(dict(model)) for model in models]
    return reply(ModelPage(models=summaries, **paging(query, total)))


@api.get("/models/<model>", responses={200: ModelReply})
def read_model(path: ModelPath) -> Response:
    """See how a model was read"""
    return reply(_described(core().store.models.get(path.model)))


@api.get("/models/<model>/file", responses={200: _FILE})
@needs("manage")
def read_model_file(path: ModelPath, query: ModelFileQuery) -> Response:
    """Download a model's ONNX file, or another file that came with it"""
    blob, name = core().uploads.model_file(path.model, query.part)
    response = Response(core().store.blobs.stream(blob), mimetype="application/octet-stream")
    response.content_length = blob.size
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


@api.delete("/models/<model>", responses={204: None})
@needs("manage")
def delete_model(path: ModelPath) -> Response:
    """Delete a model

    A name takes with it all its versions. 409 while a job needs one.
    """
    core().uploads.delete_model(path.model)
    return no_content()


def _described(model: StoredModel) -> ModelReply:
    return ModelReply.model_validate(core().uploads.described(model))
