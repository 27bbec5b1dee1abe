"""`--report` and `--figures`, for every command that has a result to show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from pellucid.cli.inputs import Data, Model
from pellucid.cli.output import open_output
from pellucid.cli.text import printable
from pellucid.model.description import describe

if TYPE_CHECKING:
    from pellucid.figures import AnyResult

Writer = Callable[[str, "AnyResult", Model, Data], None]
"""Writes the files for a kind of result, and what it was computed from."""

REPORT_FLAGS = [
    click.Option(
        ["--report"],
        type=click.Path(path_type=Path, readable=False, dir_okay=False),
        metavar="FILE",
        help="Also write a report: one HTML file with the findings, the figures and the hashes.",
    ),
    click.Option(
        ["--figures"],
        type=click.Path(path_type=Path, readable=False, file_okay=False),
        metavar="FOLDER",
        help="Also write each figure to a file in this folder.",
    ),
    click.Option(
        ["--figure-format"], type=click.Choice(["svg", "png"]), default="svg", show_default=True
    ),
]


@dataclass(frozen=True)
class ReportFiles:
    """What those flags ask for."""

    report: Path | None
    folder: Path | None
    format: Literal["svg", "png"]

    @classmethod
    def take(cls, flags: dict[str, Any]) -> "ReportFiles":
        """Removes its own from a command's flags."""
        return cls(flags.pop("report"), flags.pop("figures"), flags.pop("figure_format"))

    @property
    def wanted(self) -> bool:
        return bool(self.report or self.folder)

    @contextmanager
    def open(self, inputs: list[Path], output: Path | None) -> Iterator[Writer]:
        """Enter it before long work, so that a bad path is found first."""
        if self.report and self.report.resolve() == (output or Path("-")).resolve():
            raise click.ClickException("The report needs a file of its own, apart from the output.")
        if self.folder:
            _make_folder(self.folder)
        with open_output(self.report, inputs) if self.report else nullcontext() as sink:

            def write(kind: str, result: "AnyResult", model: Model, data: Data) -> None:
                if sink is not None:
                    sink.write(_report(result, model, data))
                if self.folder:
                    from pellucid.figures import plots

                    for name, plot in plots(result).items():
                        path = self.folder / f"{kind}-{name}.{self.format}"
                        with open_output(path, inputs) as file:
                            file.write(plot.to_bytes(self.format))

            yield write


def _report(result: "AnyResult", model: Model, data: Data) -> bytes:
    from pellucid.figures import Provenance, Source, report_with

    provenance = Provenance(
        model=[Source.of(*file) for file in model.contents.items()],
        data=Source(data.name, data.sha256),
        rows=len(data.rows),
        description=describe(model.network),
    )
    return report_with(result, provenance).html.encode()


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.ClickException(printable(f"Cannot make '{path}': {error.strerror}.")) from None
