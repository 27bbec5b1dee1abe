"""The typical rows that come with a model."""

from typing import NamedTuple

import pyarrow as pa

from pellucid import tables
from pellucid.errors import DataError
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.schemas.settings import Settings
from pellucid.service.operations.resources import needs_memory_for_model
from pellucid.storage.store import Store
from pellucid.tables.stored import read_stored


class Reference(NamedTuple):
    table: pa.Table
    id: str
    """That of the same rows as a data set."""
    lenient: bool = False
    """Whether to leave out the rows that do not fit, as suits a data set made for another use."""

    @classmethod
    def of_dataset(cls, store: Store, settings: Settings, dataset: str) -> "Reference":
        found = store.datasets.get(dataset)
        size = max(found.file.size, 8 * found.rows * len(found.columns))
        settings.enforce(
            "max_model_bytes", size, "The reference rows have {} bytes", "Use a sample."
        )
        needs_memory_for_model(size)
        return cls(read_stored(store.blobs.read(found.file)), found.id, lenient=True)

    def fitted(self, network: Network) -> tuple[pa.Table, Rows]:
        """The table to keep, and its rows, whose columns have any names that the header gives."""
        table = self.table
        try:
            if self.lenient and (sound := tables.bind(network, table, lenient=True).sound).any():
                header = [True] * (len(table) - len(sound))  # one of numbers is a row of the table
                table = table.filter(header + sound.tolist())
            return table, tables.bind(network, table)
        except DataError as error:
            message = f"The reference rows do not fit the model. {error}"
            raise DataError(message, code=error.code, **error.details) from None
