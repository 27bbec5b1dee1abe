"""/v2/repository: Triton's index, load and unload. None of them deletes a model."""

from base64 import b64decode
from io import BytesIO
from typing import Any

from flask import Response
from flask_openapi import APIBlueprint, Tag
from pydantic import RootModel

from pellucid.errors import OptionError
from pellucid.model.metadata import Metadata
from pellucid.phrases import listing, show
from pellucid.schemas.kserve_v1 import ModelReadiness
from pellucid.schemas.kserve_v2 import IndexEntry, IndexRequest, LoadRequest
from pellucid.schemas.parsing import StructT, parse_json
from pellucid.schemas.requests import ModelPath
from pellucid.service.http.bodies import read_bytes
from pellucid.service.http.exchange import exchange
from pellucid.service.http.views import core, json_body, needs, reply
from pellucid.service.kserve.predictions import VERSION, set_unloaded
from pellucid.service.operations.model_folders import companions
from pellucid.service.operations.uploads import TableFile
from pellucid.structs import to_json

api = APIBlueprint("repository", __name__, abp_tags=[Tag(name="Open Inference V2")])

_OPTIONAL = {"required": False}


class RepositoryIndex(RootModel[list[IndexEntry]]):
    """Every stored model, by its name, or else by its id."""


@api.post(
    "/v2/repository/index",
    request_body=json_body(IndexRequest) | _OPTIONAL,
    responses={200: RepositoryIndex},
)
def index() -> Response:
    """List the models and their states"""
    only_ready, models = _read_optional(IndexRequest).ready, core().store.models
    unloaded = models.unloaded()
    states = {
        False: {"state": "READY", "reason": ""},
        True: {"state": "UNAVAILABLE", "reason": "unloaded"},
    }
    entries = [
        {"name": name, "version": VERSION, **states[model_id in unloaded]}
        for name, model_id in models.references().items()
        if not (only_ready and model_id in unloaded)
    ]
    return reply(to_json(entries))


@api.post(
    "/v2/repository/models/<model>/load",
    request_body=json_body(LoadRequest) | _OPTIONAL,
    responses={200: ModelReadiness},
)
@needs("manage")
def load(path: ModelPath) -> Response:
    """Upload a model under this name, or serve a stored one again"""
    if files := _files(_read_optional(LoadRequest).parameters):
        _upload(path.model, files)
    set_unloaded(core(), path.model, False)
    return reply(ModelReadiness(name=path.model, ready=True))


@api.post("/v2/repository/models/<model>/unload", responses={200: ModelReadiness})
@needs("manage")
def unload(path: ModelPath) -> Response:
    """Stop serving a model under /v1 and /v2

    It stays stored, and the other routes and its jobs go on using it.
    """
    _read_optional(LoadRequest)
    set_unloaded(core(), path.model, True)
    return reply(ModelReadiness(name=path.model, ready=False))


def _read_optional(kind: type[StructT]) -> StructT:
    return parse_json(read_bytes() or b"{}", core().settings, kind)


def _files(parameters: dict[str, Any]) -> dict[str, bytes]:
    """By file name, without Triton's folders."""
    files: dict[str, bytes] = {}
    for key, text in parameters.items():
        if key.startswith("file:"):
            if (name := key.removeprefix("file:").rpartition("/")[2]) in files:
                raise OptionError(f"Two files are named {show(name)}. Send one version of a model.")
            try:
                files[name] = b64decode(text, validate=True)
            except (TypeError, ValueError):
                raise OptionError(f"The parameter {show(key)} is not base64.") from None
    return files


def _upload(name: str, files: dict[str, bytes]) -> None:
    graphs = [
        file for file in files if file.endswith(".onnx") and not file.endswith("preprocessor.onnx")
    ]
    if len(graphs) != 1:
        raise OptionError(f"Exactly one of the files must end in .onnx: {listing(files)}.")
    model, named = files.pop(graphs[0]), companions(graphs[0].removesuffix(".onnx"), files)
    beside = {role: files.pop(file) for role, file in named.items()}
    given = parse_json(beside.get("metadata", b"{}"), core().settings, Metadata, "The metadata")
    if stray := [file for file in files if file.endswith(".onnx")]:
        raise OptionError(
            f"The file {show(stray[0])} is not the preprocessor of {show(graphs[0])}."
        )
    core().uploads.add_model(
        model,
        files,
        Metadata.of(**{**dict(given), "name": name}),
        preprocessor=beside.get("preprocessor"),
        reference=TableFile(BytesIO(beside["reference"]), named["reference"])
        if "reference" in beside
        else None,
        file_name=graphs[0],
        by=exchange().caller.name,
    )
