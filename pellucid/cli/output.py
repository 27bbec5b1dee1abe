"""Where a command's result goes, and in which format."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from pellucid.cli.flags import path_flag
from pellucid.errors import OptionError
from pellucid.structs import to_json

if TYPE_CHECKING:
    from pellucid.methods.fcp import FcpResult
    from pellucid.methods.shapley import ShapleyResult

_ENDINGS = {"table": ".txt", "json": ".json", "csv": ".csv", "parquet": ".parquet"}
FORMATS = ("table", "json", "csv")

TABLE_ROWS = 20
LIMIT = click.Option(
    ["-n", "--limit"],
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Explain only the first N rows.  [default: {TABLE_ROWS} for a table, else all]",
)


def output_flags(formats: Sequence[str]) -> list[click.Option]:
    """The first format is that of standard output. Without a table to show, a file is required."""
    text, default = "The file to write, or - for standard output.", formats[0]
    return [
        path_flag("-o --output", text, required=default != "table"),
        click.Option(
            ["-f", "--format", "format_"],
            type=click.Choice(formats),
            help=f"[default: from the output file's ending, else {default}]",
        ),
    ]


def choose_format(format_: str | None, output: Path | None, formats: Sequence[str]) -> str:
    if format_ or output is None or str(output) == "-":
        return format_ or formats[0]
    by_ending = {_ENDINGS[name]: name for name in formats}
    if output.suffix.lower() not in by_ending:
        advice = f"End it in {' or '.join(by_ending)}, or give --format."
        raise OptionError(f"The name '{output}' shows no format. {advice}")
    return by_ending[output.suffix.lower()]


def write_replies(results: Iterable["FcpResult | ShapleyResult"], sink: BinaryIO) -> None:
    """The service's reply, with what the table's columns were used for."""
    for number, result in enumerate(results):
        reply, rows = result.reply(), result.rows
        explanations = reply.pop("explanations")
        if number == 0:
            reply["sources"] = rows.sources
            reply["unused_columns"] = rows.unused_names
            sink.write(to_json(reply)[:-1] + b',"explanations":[')
        sink.writelines([b"," * (number > 0), memoryview(to_json(explanations))[1:-1]])
    sink.write(b"]}\n")


@contextmanager
def open_output(path: Path | None, inputs: Iterable[Path]) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears only if the block ends without an error.

    Enter it before long work, so that a bad path is found first.
    """
    to_stdout = path is None or str(path) == "-"
    try:
        if path is None or to_stdout:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif path.exists() and not path.is_file():  # such as a pipe, which cannot be replaced
            with path.open("wb") as sink:
                yield sink
        else:
            if path.exists() and any(file.exists() and file.samefile(path) for file in inputs):
                raise OptionError(f"'{path}' is one of the inputs. Choose another output file.")
            with _replacing(path.resolve()) as sink:
                yield sink
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except OSError as error:
        name = "the output" if to_stdout else f"'{path}'"
        raise OptionError(f"Cannot write {name}: {error.strerror or error}.") from None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".pellucid-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as sink:
            if path.exists():
                path.open("ab").close()  # a file that is read-only stays as it is
                shutil.copymode(path, draft)
            yield sink
            sink.flush()
            os.fsync(sink.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
