"""Tables and progress bars for people."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from pellucid.cli.text import printable
from pellucid.sheets import Sheet, cell_text
from pellucid.structs import Label

if TYPE_CHECKING:
    from pellucid.methods.analysis import Result


_FILE_WIDTH = 400
"""Output that is not a terminal has no edge to wrap at."""
_LISTED = 12


def print_sheets(parts: Iterable[Sheet | str], sink: BinaryIO) -> None:
    """Tables, and lines of text between them. Nothing in them is taken for markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    terminal = sink.isatty()
    console = Console(force_terminal=terminal, width=None if terminal else _FILE_WIDTH)
    with console.capture() as capture:
        for part in parts:
            if isinstance(part, str):
                console.print(Text(printable(part)))
                continue
            table = Table(box=None, pad_edge=False, header_style="dim")
            rows, numbers = part.rows[: part.shown], part.number_columns
            for place, name in enumerate(part.header):
                side: Any = "right" if place in numbers else "left"
                table.add_column(Text(printable(name)), justify=side, overflow="fold")
            for row in rows:
                table.add_row(*(Text(printable(cell_text(cell))) for cell in row))
            console.print("", Text(printable(part.title), "bold"), table, sep="\n")
            if more := len(part.rows) - len(rows):
                console.print(Text(f"and {more:,} more, which are in the JSON", "dim"))
            if part.note:
                console.print(Text(printable(part.note), "dim"))
    text = "".join(f"{line.rstrip()}\n" for line in capture.get().lstrip("\n").splitlines())
    sink.write(text.encode(console.encoding if terminal else "utf-8", "backslashreplace"))


def write_sheet(sheet: Sheet, sink: BinaryIO) -> None:
    import pyarrow as pa

    from pellucid.tables.writing import write_csv

    columns = []
    for place in range(len(sheet.header)):
        cells = [row[place] for row in sheet.rows]
        if any(isinstance(cell, str) for cell in cells):
            cells = [None if cell is None else str(cell) for cell in cells]
        columns.append(pa.array(cells))
    write_csv(pa.Table.from_arrays(columns, list(sheet.header)), sink)


def report_data(result: "Result") -> None:
    """Say on standard error how the data met the model, and how the model decides."""
    renamed = [
        f"{name} from '{fed}'" for name, fed in (result.columns or {}).items() if fed != name
    ]
    notes = {"Columns read": renamed, "Columns not used": result.unused_columns}
    for topic, names in notes.items():
        if names:
            click.echo(printable(f"{topic}: {listed(names)}."), err=True)
    for remark in result.remarks():
        click.echo(printable(remark), err=True)


def listed(names: Sequence[Label]) -> str:
    more = len(names) - _LISTED
    return ", ".join(map(str, names[:_LISTED])) + (f" and {more:,} more" if more > 0 else "")


@contextmanager
def progress_bar(label: str, *, wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """Takes the share that is done. It draws on standard error, if that is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1)
        yield lambda done: bar.update(task, completed=done)
