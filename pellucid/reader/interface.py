"""Notes a file's interface, and reads the metadata that a written file carries."""

import onnx
from pydantic import ValidationError

from pellucid.errors import invalid_metadata
from pellucid.model.circuit import Interface
from pellucid.model.metadata import METADATA_KEY, Metadata
from pellucid.reader.files import STORED_NAMES
from pellucid.reader.lowering import Lowered
from pellucid.structs import explain_invalid

_OF_COLUMNS = {"features", "groups", "axes", "reasons", "sparse"}
_OF_CLASSES = {"classes", "task", "threshold", "favourable"}


def read_interface(lowered: Lowered, given: Metadata) -> Interface:
    first, last = lowered.stages[0], lowered.stages[-1]
    outdated = () if first is last else STORED_NAMES["features"]  # they name encoded features
    return Interface(
        lowered.producer,
        first.feed.batch,
        {one.name: one.type.tensor_type.elem_type for one in last.model.graph.output},
        last.constants,
        {one.key: one.value for one in last.model.metadata_props if one.key not in outdated},
        given,
    )


def with_carried(proto: onnx.ModelProto, given: Metadata, *, preprocessed: bool) -> Metadata:
    """The given metadata over the file's own, less what refers to names that were replaced."""
    text = next((one.value for one in proto.metadata_props if one.key == METADATA_KEY), "{}")
    try:
        carried = Metadata.model_validate_json(text)
    except ValidationError as error:
        message = f"In the file's property '{METADATA_KEY}': {explain_invalid(error)}"
        raise invalid_metadata(message) from None
    keys = _OF_COLUMNS | _OF_CLASSES
    if preprocessed or given.encoding or given.features not in (None, carried.features):
        keys -= _OF_COLUMNS
    if given.classes not in (None, carried.classes):
        keys -= {"favourable"}
    if given.task not in (None, carried.task or given.task):
        keys -= _OF_CLASSES
    return given.model_copy(
        update={key: getattr(carried, key) for key in keys if getattr(given, key) is None}
    )
