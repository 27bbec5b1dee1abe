"""Going through JSON text of any length, a value at a time."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from pellucid.errors import DataError
from pellucid.phrases import show

WINDOW = 1 << 20
_LONGEST_VALUE = 1 << 25
_NEAR_END = 64
"""Text that is cut off fails this close to its end, or inside a string."""
_SPACE = re.compile(r"\s*")


class JsonText:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ended = file, False
        self._utf8 = codecs.getincrementaldecoder("utf-8")()
        self._decode = json.JSONDecoder(object_pairs_hook=_object).raw_decode
        self._text, self._at = "", 0
        self._passed, self._lines, self._line_start = 0, 0, 0

    @property
    def position(self) -> int:
        return self._passed + self._at

    def peek(self) -> str:
        """The next character that is no space, or "" at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if len(self._text) - self._at > _NEAR_END or not self._read_more():
                return self._text[self._at : self._at + 1]

    def is_at(self, pattern: re.Pattern[str]) -> bool:
        self.peek()
        return pattern.match(self._text, self._at) is not None

    def value(self) -> Any:
        """The one that `peek` has found."""
        while True:
            try:
                value, self._at = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._text) - _NEAR_END or "Unterminated" in error.msg
                if cut and len(self._text) - self._at > _LONGEST_VALUE:
                    raise DataError(
                        f"A row or a column of the JSON is longer than {_LONGEST_VALUE >> 20} MiB. "
                        "Save the table as a list of records, JSON Lines or Parquet."
                    ) from None
                if not (cut and self._read_more()):
                    raise self.invalid(error.msg, error.pos) from None
            else:
                return value

    def items(self) -> Iterator[Any]:
        """The values of the list that starts here."""
        if self._ended:  # all of it is at hand
            return iter(list(self.value()))
        return (self.value() for _ in self._entries("]"))

    def keys(self) -> Iterator[str]:
        """The keys of the object that starts here. The caller reads the value after each."""
        pairs = []
        for _ in self._entries("}"):
            if self.peek() != '"':
                raise self.invalid("Expecting property name enclosed in double quotes")
            pairs.append((key := self.value(), None))
            self._expect(":")
            yield key
        _object(pairs)

    def invalid(self, problem: str, at: int | None = None) -> DataError:
        lines, start = self._line_of(at := self._at if at is None else at)
        place = f"line {lines + 1}, character {self._passed + at - start + 1}"
        return DataError(f"The file is not valid JSON at {place}: {problem}.")

    def _entries(self, closing: str) -> Iterator[None]:
        self._at += 1
        if self.peek() != closing:
            yield
            while self.peek() != closing:
                self._expect(",")
                yield
        self._at += 1

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise self.invalid(f"Expecting '{character}' delimiter")
        self._at += 1
        self.peek()

    def _line_of(self, at: int) -> tuple[int, int]:
        """How many lines end before a place in the window, and where its own line starts."""
        start = self._text.rfind("\n", 0, at) + 1
        lines = self._lines + self._text.count("\n", 0, at)
        return lines, self._passed + start if start else self._line_start

    def _read_more(self) -> bool:
        size = max(WINDOW, len(self._text) - self._at)
        more = b"" if self._ended else self._file.read(size)
        if not self._ended and len(more) < size:  # only an unbuffered file may still have more
            more, self._ended = more + self._file.read(), True
        text = self._utf8.decode(more, self._ended)
        if more:
            self._lines, self._line_start = self._line_of(self._at)
            self._text, self._passed, self._at = self._text[self._at :] + text, self.position, 0
        return bool(more)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        [(name, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise DataError(f"A JSON object has the key {show(name)} more than once.", column=name)
    return record
