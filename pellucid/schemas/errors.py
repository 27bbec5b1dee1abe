"""The errors of the service, beyond those of the library."""

from pydantic import ConfigDict

from pellucid.errors import LimitError, PellucidError
from pellucid.structs import Struct


class RequestError(PellucidError):
    """The request cannot be parsed."""

    code = "invalid_request"


class UnauthorizedError(PellucidError):
    """The request has no key, or an unknown one."""

    code = "unauthorized"


class ForbiddenError(PellucidError):
    """The caller may not do this."""

    code = "forbidden"


class NotFoundError(PellucidError):
    """There is no such model, data set or job."""

    code = "not_found"


class ConflictError(PellucidError):
    """The request is sound, but not in the present state of what it names."""

    code = "conflict"


class QueueFullError(PellucidError):
    """Too many jobs are unfinished."""

    code = "queue_full"


class UnavailableError(PellucidError):
    """Storage does not answer. A write that ends so may or may not have happened."""

    code = "storage_unavailable"


class BusyError(PellucidError):
    """The requests in flight leave no room for this one. Nothing was done."""

    code = "busy"


class StorageFullError(PellucidError):
    """Storage has no room, and nothing was written."""

    code = "storage_full"


STATUSES: dict[type[PellucidError], int] = {
    RequestError: 400,
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    LimitError: 413,
    PellucidError: 422,
    QueueFullError: 429,
    BusyError: 503,
    UnavailableError: 503,
    StorageFullError: 507,
}
"""The HTTP status of each kind of error, and of its subclasses."""


class ErrorReply(Struct):
    """Every error. Further fields locate the cause: `node`, `row`, `column`, `setting`."""

    model_config = ConfigDict(extra="allow")

    error: str
    """A sentence that names the cause."""
    code: str
    """Stable, for programs to match on."""
