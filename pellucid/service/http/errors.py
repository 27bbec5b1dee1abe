"""Every exception as a reply."""

import errno
import logging
from http import HTTPStatus

from werkzeug.exceptions import HTTPException

from pellucid.errors import PellucidError
from pellucid.schemas import errors
from pellucid.service.http.exchange import Headers, exchange
from pellucid.service.http.views import JSON, Answer
from pellucid.structs import to_json
from pellucid.telemetry.logs import crash_fields, log

_HEADERS: dict[int, Headers] = {
    401: [("WWW-Authenticate", "Bearer")],
    429: [("Retry-After", "5")],
    503: [("Retry-After", "2")],
}


def refusal(error: Exception) -> Answer:
    reply: dict[str, object]
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        error = errors.StorageFullError("The service's temporary folder is full.")
    if isinstance(error, PellucidError) and error.code == errors.StorageFullError.code:
        error = errors.StorageFullError(str(error), code=error.code, **error.details)
    if isinstance(error, PellucidError):
        status = next(
            errors.STATUSES[kind] for kind in type(error).mro() if kind in errors.STATUSES
        )
        headers = _HEADERS.get(status, [])
        reply = {"error": str(error), "code": error.code, **error.details}
    elif isinstance(error, HTTPException):
        status = error.code or 500
        headers = [(name, value) for name, value in error.get_headers() if name == "Allow"]
        reply = {"error": error.description, "code": HTTPStatus(status).name.lower()}
    else:
        log("request crashed", logging.ERROR, request_id=exchange().id, **crash_fields(error))
        status, headers = 500, []
        message = f"An internal error occurred. The log has more under request id {exchange().id}."
        reply = {"error": message, "code": "internal_error"}
    return to_json(reply), status, JSON + headers
