"""The web page. Its files hold nothing of the users', so they need no key."""

from pathlib import Path

from flask import Response, request, send_from_directory
from flask_openapi import APIBlueprint, Tag
from pydantic import Field

from pellucid.figures.document import STYLE_SOURCE
from pellucid.schemas.figures import Alive
from pellucid.service.http.views import reply
from pellucid.structs import Struct

api = APIBlueprint("ui", __name__, abp_tags=[Tag(name="Web page")])

_FOLDER = Path(__file__).parents[1].with_name("page")
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_TEXT = {"schema": {"type": "string"}}
# A report that the page opens inherits this policy, and needs its own style sheet.
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {STYLE_SOURCE}; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class FilePath(Struct):
    file: str = Field(examples=["app.js"])


@api.get("/", responses={200: Alive, 302: {"description": "A browser is sent to the page."}})
def root() -> Response:
    """Is the service up?

    KServe's liveness reply. A client that prefers HTML to JSON is sent to the web page instead.
    """
    if request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html":
        response = Response(status=302, headers={"Location": "ui"})
    else:
        response = reply(Alive())
    response.vary.add("Accept")
    return response


@api.get("/ui", responses={200: {"content": {"text/html": _TEXT}}})
def read_page() -> Response:
    """The web page"""
    return _send("index.html")


@api.get("/ui/", doc_ui=False)
def leave_folder() -> Response:
    """The page's links are relative, so that it works under a proxy's prefix."""
    return Response(status=302, headers={"Location": "../ui"})


@api.get(
    "/ui/<path:file>", responses={200: {"content": dict.fromkeys(_MEDIA_TYPES.values(), _TEXT)}}
)
def read_page_file(path: FilePath) -> Response:
    """One of the web page's files"""
    return _send(path.file)


def _send(name: str) -> Response:
    response = send_from_directory(_FOLDER, name, mimetype=_MEDIA_TYPES.get(Path(name).suffix))
    response.headers["Content-Security-Policy"] = _POLICY
    return response
