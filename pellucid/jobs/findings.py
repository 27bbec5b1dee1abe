"""What the processes of a job tell one another about its large tables, so that none reads a whole
table only to learn what another has already seen."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from pellucid.arrays import Array
from pellucid.methods.analysis import Part
from pellucid.model.columns import Rows
from pellucid.schemas.stored import Blob
from pellucid.tables.pieces import PiecewiseRows

FINDINGS = "findings-"
"""How the names begin that `take` adds to a block's part."""
WORTH_SAVING = 1 << 24
"""In values. Scanning a smaller table again costs less than storing what a scan found."""


class Findings:
    def __init__(self, sides: Iterable[Rows]) -> None:
        self._tables = {
            f"{FINDINGS}{place}": rows
            for place, rows in enumerate(sides)
            if isinstance(rows, PiecewiseRows)
        }

    def scans(self) -> Iterator[tuple[str, bytes]]:
        """From the submission, for `Job.scans`."""
        for name, rows in self._tables.items():
            if len(rows) * len(rows.columns) > WORTH_SAVING:
                yield name, rows.save()

    def resume(self, scans: Mapping[str, Blob], read: Callable[[Blob], bytes]) -> None:
        for name, blob in scans.items():
            self._tables[name].resume(read(blob))

    def take(self) -> dict[str, Array]:
        """From a block, for the job's last step."""
        taken = {name: rows.take_findings() for name, rows in self._tables.items()}
        return {name: np.frombuffer(text, np.uint8) for name, text in taken.items()}

    def add(self, stored: Iterable[Part]) -> None:
        for part in stored if self._tables else ():
            for name, rows in self._tables.items():
                rows.add_findings(part[name].tobytes())
