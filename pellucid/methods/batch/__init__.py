"""The nightly batch: every row of a data set explained, as a table with the user's own ids."""

from pellucid.methods.batch.analysis import Batch, batch
from pellucid.methods.batch.result import BatchOptions, BatchResult

__all__ = ["Batch", "BatchOptions", "BatchResult", "batch"]
