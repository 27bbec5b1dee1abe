"""JSON logs: one object a line, on standard error. Users' rows and keys are never passed here."""

import logging
import os
import traceback
from contextlib import suppress
from datetime import UTC, datetime

import orjson

_root = logging.getLogger()


def log(event: str, level: int = logging.INFO, **fields: object) -> None:
    """Write one line. Going through `logging` would cost more than a one-row explanation."""
    if level >= _root.level:
        line = {
            "time": datetime.now(UTC),
            "level": logging.getLevelName(level).lower(),
            "event": event,
            **fields,
        }
        with suppress(OSError):  # a full disk or a closed pipe must not fail the work
            os.write(2, orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def crash_fields(error: BaseException) -> dict[str, object]:
    """Where an exception came from, without its message, which may quote a user's data."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "stack": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        fields = crash_fields(error) if error else {}
        log(record.getMessage(), record.levelno, logger=record.name, **fields)


def configure(level: str) -> None:
    """Send the warnings of gunicorn, Celery and Python the same way."""
    logging.basicConfig(level=level.upper(), handlers=[_Handler(logging.WARNING)], force=True)
    logging.captureWarnings(True)
