"""What every command that runs a method does around it: flags, inputs, output and report."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Generic

import click

from pellucid.cli.display import report_data
from pellucid.cli.flags import flags_of, options_from, path_flag
from pellucid.cli.inputs import DATA_HELP, FILES, Data, load_data, load_model
from pellucid.cli.output import FORMATS, choose_format, open_output, output_flags
from pellucid.errors import OptionError
from pellucid.methods.analysis import OptionsT, Result
from pellucid.model.columns import Rows
from pellucid.model.description import describe
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled

if TYPE_CHECKING:
    from pellucid.figures import AnyResult

REFERENCE = path_flag(
    "--reference",
    "Typical rows to compare with, such as a sample of the training data.  [default: DATA]",
)
AGAINST = [
    path_flag("--against-model", "The other model."),
    path_flag("--against-data", "The other data set."),
    path_flag("--against-metadata", "The other model's metadata.  [default: --metadata]"),
    path_flag("--against-preprocessor", "Its preprocessor.  [default: --preprocessor]"),
]
SAVE = path_flag(
    "--save",
    "Write the new ONNX model here. If no candidate is good enough, the command fails.",
    required=True,
)
_REPORT = [
    path_flag("--report", "Also write one HTML file with the findings, figures and hashes."),
    path_flag("--figures", "Also write each figure to a file in this folder.", metavar="FOLDER"),
    click.Option(
        ["--figure-format"], type=click.Choice(["svg", "png"]), default="svg", show_default=True
    ),
]
_MODEL_PARTS = ("model", "metadata", "preprocessor")


class Invocation(Generic[OptionsT]):
    """One run of a command. `flags` are those that are no options of its method."""

    sink: BinaryIO

    def __init__(self, name: str, options: OptionsT, format_: str, flags: dict[str, Any]) -> None:
        self.name, self.options, self.format, self.flags = name, options, format_, flags
        self.wants_figures = bool(flags["report"] or flags["figures"])
        self._model, self._other = load_model(*(flags[part] for part in _MODEL_PARTS)), None
        if any(flags.get(f"against_{part}") for part in _MODEL_PARTS):
            self._other = load_model(*(flags[f"against_{p}"] or flags[p] for p in _MODEL_PARTS))
        self._inputs = [*self._model.files, *(self._other.files if self._other else [])]
        self._inputs += filter(None, map(flags.get, ("data", "reference", "against_data")))
        self._read: dict[str, Data] = {}
        """By its label in the report."""
        self._report = ExitStack()

    def perform(self, work: Callable[["Invocation[OptionsT]"], Result]) -> None:
        """Files are opened before the work, so that a bad path is found first."""
        output, report, save = map(self.flags.get, ("output", "report", "save"))
        paths = [path.resolve() for path in (output or Path("-"), report, save) if path]
        if len(set(paths)) < len(paths) or str(save) == "-":
            raise OptionError(
                "Each of the output, a report and a new model needs a file of its own."
            )
        if folder := self.flags["figures"]:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise OptionError(f"Cannot make '{folder}': {error.strerror}.") from None
        with open_output(save, self._inputs) if save else nullcontext() as model_sink:
            with open_output(output, self._inputs) as self.sink, self._report:
                if report:
                    self._report_sink = self._report.enter_context(
                        open_output(report, self._inputs)
                    )
                result: Any = work(self)
            report_data(result)
            if model_sink:
                model_sink.write(result.onnx)

    def load(self, *, lenient: bool = False) -> tuple[Network, Rows]:
        """The network, under the data's names and with any reference rows, and the data."""
        how = {"aside": self.options.other_columns, "lenient": lenient}
        rows = self._rows("Data", self._model.network, self.flags["data"], **how)
        network = relabelled(self._model.network, rows)
        if path := self.flags.get("reference"):
            from pellucid.methods.shapley import about_reference

            with about_reference():
                network = replace(network, reference=self._rows("Reference rows", network, path))
        return network, rows

    def against(self, network: Network) -> tuple[Network, Rows]:
        """The other side of a comparison."""
        other, data = self._other and self._other.network, self.flags["against_data"]
        if not (other or data):
            raise OptionError("Give --against-model, --against-data or both.")
        if str(path := data or self.flags["data"]) == "-" == str(self.flags["data"]):
            raise OptionError("Each side reads its own data, so only one can be standard input.")
        label, network = "Against the data" if data else "Data", other or network
        return network, self._rows(label, network, path, aside=self.options.other_columns)

    def draw(self, result: "AnyResult") -> None:
        """Write the report and the figures, if they are asked for."""
        if not self.wants_figures:
            return
        from pellucid.figures import Provenance, Source, plots, report_with

        if self.flags["report"]:
            files = dict(self._model.contents)
            if self._other:
                files |= {f"{name} (against)": file for name, file in self._other.contents.items()}
            others = {label: Source(data.name, data.sha256) for label, data in self._read.items()}
            provenance = Provenance(
                model=[Source.of(*file) for file in files.items()],
                data=others.pop("Data"),
                others=others,
                rows=len(self._read["Data"].rows),
                description=describe(self._model.network),
            )
            self._report_sink.write(report_with(result, provenance).html.encode())
            self._report.close()  # it stands even if the output's reader leaves early
        if folder := self.flags["figures"]:
            format_ = self.flags["figure_format"]
            for name, plot in plots(result).items():
                with open_output(folder / f"{self.name}-{name}.{format_}", self._inputs) as file:
                    file.write(plot.to_bytes(format_))

    def _rows(self, label: str, network: Network, path: Path, **how: Any) -> Rows:
        data = load_data(network, path, hashed=bool(self.flags["report"]), **how)
        self._read.setdefault(label, data)
        return data.rows


def method_command(
    name: str,
    summary: str,
    options_type: type[OptionsT],
    work: Callable[[Invocation[OptionsT]], Result],
    more: Sequence[click.Option],
    formats: Sequence[str] = FORMATS,
) -> click.Command:
    """`work` writes the output, and returns what there is to say of the data."""
    own = flags_of(options_type)

    def run(format_: str | None, **flags: Any) -> None:
        options = options_from(options_type, {str(f.name): flags.pop(str(f.name)) for f in own})
        format_ = choose_format(format_, flags["output"], formats)
        Invocation(name, options, format_, flags).perform(work)

    params = [*FILES, *more, *own, *output_flags(formats), *_REPORT]
    return click.Command(name, callback=run, params=params, help=f"{summary}\n\n{DATA_HELP}")
