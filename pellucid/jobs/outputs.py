"""How what a job computes is stored, and read back.

A result is stored as JSON, each optional field apart, so that serving it never means parsing it.
Where that would be huge, its large arrays are stored as .npy files, equal ones once, and the text
has their names between two NUL bytes, which JSON cannot contain.
"""

import io
import json
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from typing import Any, BinaryIO, overload

import numpy as np
import orjson

from pellucid.arrays import Array, runs
from pellucid.jobs.findings import FINDINGS
from pellucid.methods.analysis import Analysis, Part, Result
from pellucid.methods.lines import writing
from pellucid.schemas.stored import Blob, table_piece
from pellucid.storage.blobs import Blobs, Drafts
from pellucid.structs import to_json

_HUGE_NUMBERS, _LARGE_NUMBERS = 1_000_000, 4096
"""In a text, and in one array of such a text."""
_PIECE_NUMBERS = 1 << 16
_ARRAY = "array-"
_OMITTED = b',"omitted":"Its large arrays are null here. Ask with ?include=all."'


@contextmanager
def keeping_lines(
    analysis: Analysis[Any, Any], step: int, drafts: Drafts
) -> Iterator[dict[str, Blob]]:
    """Store the lines that the analysis gives meanwhile, if any, as one of a job's outputs."""
    outputs: dict[str, Blob] = {}
    with ExitStack() as stack:

        def open_sink() -> BinaryIO:
            outputs[table_piece(step)], sink = drafts.open()
            return stack.enter_context(sink)

        with writing(open_sink) as analysis.write_lines:
            yield outputs


def write_part(part: Part, drafts: Drafts) -> Blob:
    np.savez(sink := io.BytesIO(), allow_pickle=False, **part)
    return drafts.write(sink.getvalue(), close_by=True)


class StoredParts(Sequence[Part]):
    """Read on each access, so that a job's parts need not fit in memory together."""

    def __init__(self, stored: list[Blob], read: Callable[[Blob], bytes]) -> None:
        self._stored, self._read = stored, read

    def __len__(self) -> int:
        return len(self._stored)

    @overload
    def __getitem__(self, index: int) -> Part: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Part]: ...
    def __getitem__(self, index: int | slice) -> Part | Sequence[Part]:
        if isinstance(index, slice):
            return StoredParts(self._stored[index], self._read)
        with self._open(self._stored[index]) as archive:
            return {name: archive[name] for name in archive if not name.startswith(FINDINGS)}

    def findings(self) -> Iterator[Part]:
        """The parts with these in them. Only the arrays that are asked for are parsed."""
        return map(self._open, self._stored)

    def _open(self, blob: Blob) -> Any:
        return np.load(io.BytesIO(self._read(blob)), allow_pickle=False)


def write_result(result: Result, optional: Collection[str], drafts: Drafts) -> dict[str, Blob]:
    """The blobs of a result, by name."""
    fields, outputs = result.model_dump(), dict[str, Blob]()

    def apart(array: Array) -> bytes:
        array = np.ascontiguousarray(array)
        digest = sha256(f"{array.dtype}{array.shape}".encode())
        digest.update(array.data)
        if (name := _ARRAY + digest.hexdigest()[:32]) not in outputs:
            outputs[name], sink = drafts.open()
            with sink:
                header = np.lib.format.header_data_from_array_1_0(array)
                np.lib.format.write_array_header_1_0(sink, header)
                sink.write(array.data.cast("B"))
        return b"\0%b\0" % name.encode()

    texts = {field: {field: fields.pop(field)} for field in optional} | {"result": fields}
    for name, value in texts.items():
        outputs[name] = drafts.write(_text(value, apart), close_by=True)
    return outputs


def _text(value: object, apart: Callable[[Array], bytes]) -> bytes:
    arrays: list[Any] = []

    def set_aside(array: object) -> orjson.Fragment:
        arrays.append(array)
        return orjson.Fragment(b"\0")

    first, *rest = orjson.dumps(value, default=set_aside).split(b"\0")
    huge = sum(array.size for array in arrays) > _HUGE_NUMBERS
    filled = [apart(one) if huge and one.size >= _LARGE_NUMBERS else to_json(one) for one in arrays]
    return b"".join([first, *map(bytes.__add__, filled, rest)])


class StoredResult:
    """Some texts of a job's result, as one JSON object."""

    def __init__(self, blobs: Blobs, outputs: dict[str, Blob], optional: Iterable[str]) -> None:
        self._blobs, self._outputs, self._names = blobs, outputs, ["result", *optional]
        self._has_arrays = any(name.startswith(_ARRAY) for name in outputs)
        self.text_bytes = sum(outputs[name].size for name in self._names)

    def json(self, *, whole: bool) -> Iterator[bytes]:
        """In pieces. The large arrays of the main text are null unless it is wanted `whole`."""
        for name in self._names:
            yield b"{" if name == "result" else b","
            if not self._has_arrays:
                yield from self._inside(self._outputs[name])
                continue
            pieces, filled = self._pieces(name), whole or name != "result"
            yield pieces[0]
            for array, text in zip(pieces[1::2], pieces[2::2], strict=True):
                yield from _array_json(self._array(array)) if filled else [b"null"]
                yield text
            if pieces[1:] and not filled:
                yield _OMITTED
        yield b"}"

    def fields(self) -> dict[str, Any]:
        """Parsed, with the large arrays mapped from disk."""
        pieces = b",".join(b"\0".join(self._pieces(name)) for name in self._names).split(b"\0")
        arrays = {name: self._array(name) for name in set(pieces[1::2])}
        in_order = map(arrays.get, pieces[1::2])
        text = b"{%b}" % b"NaN".join(pieces[::2])
        parsed: dict[str, Any] = json.loads(text, parse_constant=lambda _: next(in_order))
        return parsed

    def _pieces(self, name: str) -> list[bytes]:
        """Text and the names of arrays, by turns."""
        return b"".join(self._inside(self._outputs[name])).split(b"\0")

    def _inside(self, blob: Blob) -> Iterator[bytes]:
        """An object's text without its braces."""
        for number, chunk in enumerate(self._blobs.stream(blob), start=1):
            yield chunk[number == 1 : len(chunk) - (number == blob.chunks)]

    def _array(self, name: bytes) -> Array:
        with tempfile.NamedTemporaryFile() as file:
            file.writelines(self._blobs.stream(self._outputs[name.decode()]))
            file.flush()
            return np.asarray(np.load(file.name, mmap_mode="r"))


def _array_json(array: Array) -> Iterator[bytes]:
    for run in runs(len(array), _PIECE_NUMBERS * len(array) // array.size):
        yield (b"," if run.start else b"[") + to_json(array[run])[1:-1]
    yield b"]"
