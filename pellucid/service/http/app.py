"""The Flask app: its hooks, its error handler and its OpenAPI document."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, get_origin

from flask import Response, redirect, request
from flask_openapi import APIBlueprint, Info, OpenAPI
from pydantic import ValidationError
from pydantic.json_schema import models_json_schema

from pellucid import __version__
from pellucid.errors import OptionError
from pellucid.phrases import listing, show
from pellucid.schemas.errors import ErrorReply
from pellucid.service.http import routes
from pellucid.service.http.access import Access, needs_key
from pellucid.service.http.errors import refusal
from pellucid.service.http.exchange import Exchange, exchange
from pellucid.service.http.fast_lane import FastLane
from pellucid.service.http.intake import Intake
from pellucid.service.http.views import json_content, referenced
from pellucid.service.operations.core import Core
from pellucid.structs import explain_invalid


def create_app(core: Core, other_protocols: Sequence[APIBlueprint]) -> Intake:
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
    app.url_map.merge_slashes = False
    app.config["SWAGGER_CONFIG"] = {"validatorUrl": None, "layout": "BaseLayout"}
    access = Access(core.settings)

    @app.before_request
    def admit() -> None:
        route = request.url_rule.rule if request.url_rule else "none"
        Exchange(core, request.environ, route).admit(access)
        if request.args and request.endpoint:
            _check_query(app.view_functions[request.endpoint])

    @app.after_request
    def close(response: Response) -> Response:
        response.headers.extend(exchange().close(response.status_code))
        return response

    app.register_error_handler(Exception, refusal)
    for blueprint in [*routes.BLUEPRINTS, *other_protocols]:
        app.register_api(blueprint)
    app.add_url_rule("/docs", "docs", lambda: redirect("openapi/swagger"))
    app.add_url_rule("/openapi.json", "document", lambda: app.api_doc)
    _complete(app.api_doc)
    return Intake(app, FastLane(app, core, access), access, core.settings)


def _complete(document: dict[str, Any]) -> None:
    """Add what flask-openapi cannot see: the bodies that views parse themselves, and errors."""
    error = json_content(ErrorReply)
    _, schemas = models_json_schema(
        [(schema, "validation") for schema in referenced.values()],
        ref_template="#/components/schemas/{model}",
    )
    document["components"]["schemas"] |= schemas["$defs"]
    for path, operations_by_method in document["paths"].items():
        for operation in operations_by_method.values():
            operation["security"] = [{"key": []}] if needs_key(path) else []
            responses = operation["responses"]
            del responses["422"]
            responses["4XX"] = {"description": "The request is refused.", **error}
            responses["503"] = {"description": "Busy, or storage does not answer; retry.", **error}
            responses["507"] = {"description": "Storage is full.", **error}


def _check_query(view: Callable[..., object]) -> None:
    """A misspelt filter must not pass for no filter. KServe's clients may add what they like."""
    if not needs_key(request.path) or request.path.startswith(("/v1", "/v2")):
        return
    known = getattr(view.__annotations__.get("query"), "model_fields", {})
    for name, values in request.args.lists():
        if name not in known:
            takes = f"This route takes {listing(known)}" if known else "This route takes none"
            raise OptionError(f"There is no query parameter {show(name)}. {takes}.")
        if len(values) > 1 and get_origin(known[name].annotation) is not list:
            raise OptionError(f"The query parameter {show(name)} is given more than once.")


def _refuse_parameters(error: ValidationError) -> NoReturn:
    raise OptionError(explain_invalid(error))
