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

from pellucid.errors import ModelError
from pellucid.model.metadata import Metadata
from pellucid.model.network import Network
from pellucid.reader.assembly import assemble
from pellucid.reader.files import inline, parse, read_files, stored_metadata, used_sidecars
from pellucid.reader.lowering import lower
from pellucid.reader.probes import probe_rows
from pellucid.reader.verify import check_outputs, check_weights
from pellucid.structs import explain_invalid

__all__ = ["load", "read_files", "read_network", "used_sidecars"]


def load(
    path: str | os.PathLike[str], metadata: Metadata | Mapping[str, object] | None = None
) -> Network:
    """Read a model file, with the external weights that lie beside it.

    `metadata` takes the same keys as an upload's.
    """
    try:
        given = Metadata.model_validate(metadata or {})
    except ValidationError as error:
        raise ModelError(explain_invalid(error), code="invalid_metadata") from None
    return read_network(*read_files(Path(path)), given)


def read_network(
    model: bytes,
    sidecars: Mapping[str, bytes] | None = None,
    metadata: Metadata | None = None,
    *,
    verify: bool = True,
) -> Network:
    """Read a model from memory; no file is ever opened. Skip `verify` only for one that passed."""
    proto = parse(model, sidecars or {})
    given = metadata or Metadata()
    lowered = lower(inline(proto), given.outputs)
    network = assemble(lowered, given, stored_metadata(proto))
    if verify:
        rows = probe_rows(network)
        check_outputs(proto, lowered, network, rows)
        check_weights(network, rows)
    return network
