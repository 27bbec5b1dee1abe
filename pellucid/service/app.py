"""The Flask app behind its gateway, and the OpenAPI document."""

from typing import Any, NoReturn

from flask import redirect, request
from flask_openapi import Info, OpenAPI
from pydantic import ValidationError
from pydantic.json_schema import models_json_schema
from werkzeug.exceptions import HTTPException

from pellucid import __version__
from pellucid.errors import OptionError
from pellucid.jobs.kinds import KINDS
from pellucid.model.metadata import Metadata
from pellucid.schemas.errors import ErrorReply
from pellucid.schemas.figures import FcpFigureRequest
from pellucid.schemas.requests import FcpRequest
from pellucid.service.http.access import needs_key
from pellucid.service.http.envelope import ROUTE, Gateway
from pellucid.service.http.fast_lane import bypass
from pellucid.service.http.routes import (
    datasets,
    explain,
    instances,
    jobs,
    models,
    monitoring,
    reports,
    ui,
)
from pellucid.service.kserve import repository, v1, v2
from pellucid.service.operations.core import Core
from pellucid.structs import explain_invalid

_BLUEPRINTS = [models.api, datasets.api, explain.api, jobs.api, monitoring.api]
_BLUEPRINTS += [instances.api, reports.api, ui.api]
_BLUEPRINTS += [v1.api, v2.api, repository.api]
_ERROR = {
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorReply"}}},
}


def create_app(core: Core) -> Gateway:
    app = OpenAPI(
        __name__,
        info=Info(
            title="Pellucid",
            version=__version__,
            description="See inside a tabular neural network given as ONNX.",
        ),
        security_schemes={"key": {"type": "http", "scheme": "bearer"}},
        validation_error_model=ErrorReply,
        validation_error_callback=_refuse_parameters,
        static_folder=None,
    )
    app.openapi_version = "3.1.0"
    app.extensions["pellucid"] = core
    app.url_map.merge_slashes = False
    app.config["SWAGGER_CONFIG"] = {"validatorUrl": None, "layout": "BaseLayout"}
    # Errors pass through Flask, so that the gateway renders them all.
    app.config["PROPAGATE_EXCEPTIONS"] = True
    app.register_error_handler(HTTPException, _pass_on)
    app.before_request(_note_route)
    for blueprint in _BLUEPRINTS:
        app.register_api(blueprint)
    app.add_url_rule("/docs", "docs", lambda: redirect("openapi/swagger"))
    app.add_url_rule("/openapi.json", "document", lambda: app.api_doc)
    _complete(app.api_doc)
    routes = bypass(core, app, v1.VERBS | v2.VERBS)
    return Gateway(core, routes, {explain.FCP_PATH: explain.answer_fcp})


def _complete(document: dict[str, Any]) -> None:
    """Add what flask-openapi cannot see: the bodies that routes parse themselves, and errors."""
    own: list[Any] = [
        FcpRequest,
        FcpFigureRequest,
        Metadata,
        *v1.BODIES,
        *v2.BODIES,
        *repository.BODIES,
    ]
    own += [schema for kind in KINDS for schema in (kind.request_type, kind.result_type)]
    _, schemas = models_json_schema(
        [(schema, "validation") for schema in own], ref_template="#/components/schemas/{model}"
    )
    document["components"]["schemas"] |= schemas["$defs"]
    for path, operations_by_method in document["paths"].items():
        for operation in operations_by_method.values():
            operation["security"] = [{"key": []}] if needs_key(path) else []
            responses = operation["responses"]
            del responses["422"]
            responses["4XX"] = {"description": "The request is refused.", **_ERROR}
            responses["503"] = {"description": "Storage does not answer; retry.", **_ERROR}
            responses["507"] = {"description": "Storage is full.", **_ERROR}


def _note_route() -> None:
    if request.url_rule:
        request.environ[ROUTE] = request.url_rule.rule


def _refuse_parameters(error: ValidationError) -> NoReturn:
    raise OptionError(explain_invalid(error))


def _pass_on(error: HTTPException) -> NoReturn:
    raise error
