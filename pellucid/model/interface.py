"""What the callers of a file rely on, and a file that takes its place must keep."""

from collections.abc import Mapping
from dataclasses import dataclass

from pellucid.arrays import Array
from pellucid.model.metadata import Metadata

METADATA_KEY = "pellucid.metadata"
"""The property in which a file that Pellucid wrote carries its metadata."""


@dataclass(frozen=True, eq=False)
class Interface:
    batch: int | None
    """How many rows the file was read with; None when its inputs have no axis for rows."""
    outputs: Mapping[str, int]
    """All the file's outputs in order, each with its ONNX element type, or 0 if none is given."""
    constants: Mapping[str, Array]
    """The outputs that are the same for every instance."""
    properties: Mapping[str, str]
    metadata: Metadata
