"""JSON logs: one object a line, on standard error. Users' rows and keys are never passed here."""

import logging
import traceback
from datetime import UTC, datetime

import orjson

_logger = logging.getLogger("pellucid")


def log(event: str, level: int = logging.INFO, **fields: object) -> None:
    if _logger.isEnabledFor(level):  # as `Logger.log`, without the search for its caller
        extra = {"fields": fields}
        _logger.handle(_logger.makeRecord(_logger.name, level, "", 0, event, (), None, extra=extra))


def crash_fields(error: BaseException) -> dict[str, object]:
    """Where an exception came from, without its message, which may quote a user's data."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "stack": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.now(UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {"logger": record.name}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line |= crash_fields(error)
        return orjson.dumps(line).decode()


def configure(level: str) -> None:
    """Pellucid's lines from `level` up, and the warnings of gunicorn, Celery and Python."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    handler.addFilter(lambda line: line.name == _logger.name or line.levelno >= logging.WARNING)
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.captureWarnings(True)
