"""Reads an ONNX file into a `Network`.

1. `files` parses the model and fills in its external weights.
2. `lowering` follows one instance through the graph and rewrites it as a `Program`: plain steps
   on flat vectors, free of batch sizes, shapes, strings and exporters' habits.
3. `outputs`, `layers` and `features` find the network in the program.
4. `emit` turns the program into an onnxruntime session that returns every layer.
5. `verify` checks both against the original file on probe rows.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from pellucid.errors import ModelError, invalid_metadata
from pellucid.model.metadata import Metadata
from pellucid.model.network import Network
from pellucid.reader.assembly import assemble
from pellucid.reader.encoding import write_encoding
from pellucid.reader.features import check_order
from pellucid.reader.files import parse, read_file, read_files, stored_metadata, used_sidecars
from pellucid.reader.interface import with_carried
from pellucid.reader.lowering import Lowered, lower
from pellucid.reader.verify import check_reading
from pellucid.structs import explain_invalid

__all__ = ["load", "read_files", "read_network", "used_sidecars"]


def load(
    path: str | os.PathLike[str],
    metadata: Metadata | Mapping[str, object] | None = None,
    *,
    preprocessor: str | os.PathLike[str] | None = None,
) -> Network:
    """Read a model file, with the external weights that lie beside it.

    `metadata` takes the same keys as an upload's. `preprocessor` is an ONNX file that turns raw
    columns into the model's inputs.
    """
    try:
        given = Metadata.model_validate(metadata or {})
    except ValidationError as error:
        raise invalid_metadata(explain_invalid(error)) from None
    before = None if preprocessor is None else read_file(Path(preprocessor))
    return read_network(*read_files(Path(path)), given, preprocessor=before)


def read_network(
    model: bytes,
    sidecars: Mapping[str, bytes] | None = None,
    metadata: Metadata | None = None,
    *,
    preprocessor: bytes | None = None,
    verify: bool = True,
) -> Network:
    """Read a model from memory; no file is ever opened. Skip `verify` only for one that passed."""
    given, proto = metadata or Metadata(), parse(model, sidecars or {})
    given = with_carried(proto, given, preprocessed=preprocessor is not None)
    stored, before = stored_metadata(proto), _read_preprocessor(preprocessor, given)
    if before:  # the model's own names are those of encoded features
        names = stored_metadata(before.stages[0].model).features
        if given.encoding:
            names = [entry.name for entry in before.inputs]
            check_order("encoding", names, stored.features or [i.name for i in proto.graph.input])
        stored = stored.model_copy(update={"features": names})
    lowered = lower(proto, given.outputs, before, [len(axis.labels) for axis in given.axes or ()])
    network = assemble(lowered, given, stored)
    if verify:
        check_reading(lowered, network)
    return network


def _read_preprocessor(file: bytes | None, given: Metadata) -> Lowered | None:
    if file is None:
        return lower(write_encoding(given.encoding)) if given.encoding else None
    if given.encoding:
        raise invalid_metadata("Give a `preprocessor` or an `encoding`, not both.")
    try:
        lowered = lower(parse(file, {}))
        if lowered.left_out:
            raise ModelError(next(iter(lowered.left_out.values())), code="unsupported_model")
    except ModelError as error:
        message = f"The preprocessor cannot be used. {error}"
        raise ModelError(message, code=error.code, **error.details) from None
    return lowered
