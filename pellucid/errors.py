"""The errors that a caller can cause, each with a sentence that names the cause."""

from pellucid.phrases import show


class PellucidError(Exception):
    """Base of every error that is meant for the user.

    `code` is stable for programs to match on; `details` locate the cause (node, row, column).
    """

    code = "error"

    def __init__(self, message: str, *, code: str | None = None, **details: object) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.details = details


class ModelError(PellucidError, ValueError):
    """The model file is broken, or its graph is not one that can be explained."""

    code = "invalid_model"


class DataError(PellucidError, ValueError):
    """The data cannot be read, or does not fit the model. Rows are counted from 1."""

    code = "invalid_data"


class OptionError(PellucidError, ValueError):
    """An option is malformed, or makes no sense for this model and data."""

    code = "invalid_option"


class LimitError(PellucidError):
    """The work is larger than a stated limit allows."""

    code = "limit_exceeded"


def cell_error(index: int, column: str, problem: str) -> DataError:
    """An error about one value. `index` counts from 0, and the message from 1."""
    row = int(index) + 1
    return DataError(f"Row {row}, column {show(column)}: {problem}.", row=row, column=column)


def invalid_metadata(message: str) -> ModelError:
    return ModelError(message, code="invalid_metadata")


def no_rows() -> DataError:
    return DataError("The data has no rows.")
