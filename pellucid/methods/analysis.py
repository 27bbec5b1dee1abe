"""The shape of every method that works through a data set, and so can run as a job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, Self, TypeVar

from pellucid.arrays import Array
from pellucid.cpus import usable_cpus
from pellucid.model.columns import DataGap, Rows
from pellucid.model.grid import by_axis
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled
from pellucid.phrases import listing, show
from pellucid.structs import Options, Struct
from pellucid.tables import bind

if TYPE_CHECKING:
    from pellucid.methods.lines import Write

Progress = Callable[[float], None]
"""Told the share of a step that is done, several times a second. It may raise to stop the work."""

Part = Mapping[str, Array]
"""What a block yields: plain arrays, which can be stored without pickle."""


class HeadOptions(Options):
    """Which of the model's predictions is meant, and how it is made. Every method takes these."""

    head: str | None = None
    """For a model with several outputs, the one to explain. By default, the first. Each label of a
    multi-label output, and each number of a regression, has a name too, such as "price[1]"."""
    threshold: float | None = None
    """For two classes: the second is predicted when its output is above this. It overrules the
    model's metadata and the file's own label."""

    def find_head(self, network: Network) -> Head:
        return network.head(self.head, self.threshold)

    def view(self, network: Network, rows: Rows) -> Network:
        """The network as the answer speaks of it."""
        return relabelled(network, rows)

    @property
    def other_columns(self) -> tuple[str, ...]:
        """The data's columns that these options show to be no inputs: labels, weights, ids."""
        return ()


class AxisOptions(HeadOptions):
    """For a method that can sum its answers along an input of time steps by variables."""

    by: str | None = None
    """One of the metadata's `axes`. The features that share a label on it are taken as one."""

    def view(self, network: Network, rows: Rows) -> Network:
        return by_axis(super().view(network, rows), self.by)


class Result(Struct):
    """What every analysis reports about its input."""

    features: list[str]
    """The columns that enter the first dense layer."""
    rows: int
    """How many rows were used: all that were given."""
    columns: dict[str, str] | None = None
    """For data from a table: each of the model's columns, with the table's column that fed it."""
    unused_columns: list[str] = []  # noqa: RUF012
    """The table's columns that the model does not take."""
    head: str | None = None
    """The output that it is about. Null in a result of CVT from version 0.1."""
    other_heads: list[str] = []  # noqa: RUF012
    """The model's other outputs, each of which can have a result of its own."""
    rule: str | None = None
    """How the model's scores became its predictions. Null in a result from version 0.1."""
    left_out: dict[str, str] = {}  # noqa: RUF012
    """The file's outputs that are not explained, each with the reason."""
    data_gaps: list[DataGap] = []  # noqa: RUF012
    """By column, how many values the model does not know, or had to fill in."""

    def remarks(self) -> list[str]:
        """What every report and command says beside a method's own findings."""
        return [
            *([self._choice_of_head()] if self.other_heads else []),
            self.rule or "This result is from a version that did not record its decision rule.",
            *(f"Output {show(name)} is left out. {why}" for name, why in self.left_out.items()),
            *(gap.sentence(self.rows) for gap in self.data_gaps),
        ]

    def _choice_of_head(self) -> str:
        return f"This is about {show(self.head)}. The model also gives {listing(self.other_heads)}."


OptionsT = TypeVar("OptionsT", bound=HeadOptions)
ResultT = TypeVar("ResultT", bound=Result)


def ignore_progress(_: float) -> None:
    """The `Progress` of a caller who does not watch."""


class Analysis(ABC, Generic[OptionsT, ResultT]):
    """One method, bound to a network, rows and options.

    Making one is quick and raises what is wrong with the request. The work is `blocks`
    independent pieces, which any process may compute in any order, and then `finish`. A method
    that does not split has no blocks and does everything in `finish`.
    """

    kind: ClassVar[str]
    title: ClassVar[str] = ""
    question: ClassVar[str] = ""
    """What it answers, for someone who is choosing a method."""
    options_type: type[OptionsT]
    result_type: type[ResultT]
    takes_bad_rows: ClassVar[bool] = False
    """True when it reports a row that does not fit the model, so that none need be refused."""
    write_lines: "Write | None" = None
    """If the caller sets this, a method that has a line for each row gives it those, in order."""
    new_model: bytes | None = None
    """An ONNX file that `finish` made, for the caller to keep."""

    def __init__(self, network: Network, rows: Rows, options: OptionsT, threads: int = 1) -> None:
        self.network, self.rows = options.view(network, rows), rows
        self.options, self.threads, self.head = options, threads, options.find_head(network)

    @classmethod
    def bind(cls, network: Network, data: object, options: OptionsT) -> Rows:
        """The rows of any data, as this method takes them."""
        return bind(network, data, aside=options.other_columns, lenient=cls.takes_bad_rows)

    @classmethod
    def of(cls, network: Network, data: object, **options: object) -> Self:
        """From a library function's arguments, to run on every CPU."""
        chosen = cls.options_type.of(**options)
        return cls(network, cls.bind(network, data, chosen), chosen, usable_cpus())

    @property
    @abstractmethod
    def seconds(self) -> float:
        """A rough estimate of the whole work on one core."""

    @property
    def stored_bytes(self) -> int:
        """A rough estimate of its parts, its result and its table of rows, where they are large."""
        return 0

    @property
    def cheaper(self) -> str:
        """Advice for a caller whose request costs too much."""
        return "Use a sample of the rows."

    @property
    def blocks(self) -> int:
        """Depends on the network, rows and options alone, never on the machine."""
        return 0

    def compute(self, block: int, progress: Progress) -> Part:
        """One block. The same block always gives the same arrays."""
        raise IndexError(block)

    @abstractmethod
    def finish(self, parts: Sequence[Part], progress: Progress) -> ResultT:
        """The result, from every block's part in order."""

    def run(self, progress: Progress = ignore_progress) -> ResultT:
        """All the work, in this process."""
        steps = self.blocks + 1

        def of_step(step: int) -> Progress:
            return lambda done: progress((step + done) / steps)

        parts = [self.compute(block, of_step(block)) for block in range(self.blocks)]
        return self.finish(parts, of_step(self.blocks))

    def describe_input(self) -> Result:
        """The fields that every result shares: `Own(**dict(self.describe_input()), ...)`."""
        return describe_input(self.network, self.head, self.rows)


def describe_input(network: Network, head: Head, rows: Rows) -> Result:
    own = {part.name for part in head.parts}
    return Result(
        features=list(network.features),
        rows=len(rows),
        columns=rows.fed,
        unused_columns=rows.unused_names,
        head=head.name,
        other_heads=[p.name for one in network.heads for p in one.parts if p.name not in own],
        rule=head.rule,
        left_out=dict(network.left_out),
        data_gaps=rows.gaps,
    )
