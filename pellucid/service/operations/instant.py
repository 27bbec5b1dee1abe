"""The methods that answer at once.

One entry in `INSTANT` gives a method its route, schemas, report, figures and KServe's explain.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pellucid import tables
from pellucid.errors import OptionError
from pellucid.loading.networks import Loaded
from pellucid.loading.rows import reference_rows
from pellucid.methods import fcp, shapley
from pellucid.model.columns import Rows
from pellucid.model.relabel import relabelled
from pellucid.phrases import listing
from pellucid.schemas.figures import NeuronFigure
from pellucid.schemas.requests import (
    InstanceSource,
    InstantRequest,
    OneInstance,
    ShapleyChoices,
    combined,
)
from pellucid.service.operations.core import Core
from pellucid.service.operations.origins import bind_from
from pellucid.service.operations.resources import admit, needs_thread
from pellucid.structs import Options, Struct
from pellucid.telemetry import metrics

OptionsT = TypeVar("OptionsT", bound=Options)

_KEPT_BYTES = 8 << 20
_NUMBERS_PER_COLUMN = 8  # a value, a contribution and an error, and again in a reason
_USE_A_JOB = "Send fewer rows at a time, or run a job: POST /explain/batch."


@dataclass(frozen=True)
class Instant:
    name: str
    about: str
    """The description of its route: a summary, a blank line, and more."""
    options_type: type[Options]
    reply_type: type[Struct]
    compute: Callable[[Core, Loaded, Any, Any], Any]
    """From data and options, within the limits: a result with a `reply()`, for `figures` too."""
    warm_up: Callable[[], object]
    figures: tuple[str, ...]
    figure_type: type[Options] = Options
    """What else a request for a figure may pass to `figures.plot`."""
    tensors: tuple[str, ...] = ()
    """The arrays of its result that the Open Inference Protocol serves."""
    when_drawn: Mapping[str, object] = field(default_factory=dict)
    """The options that its figures and its report need."""
    example: Mapping[str, object] = field(default_factory=dict)
    """The options that it needs on the demo's Iris model, for the OpenAPI document."""

    def explain(
        self,
        core: Core,
        loaded: Loaded,
        data: Any,
        options: Options,
        origin: InstanceSource | None = None,
    ) -> Any:
        """For anything that `tables.bind` takes."""
        if origin:
            data = bind_from(loaded.network, data, origin)
        result = self.compute(core, loaded, data, options)
        metrics.rows_explained.inc(len(data))
        return result

    def draw(
        self, core: Core, loaded: Loaded, data: Any, asked: InstantRequest | OneInstance
    ) -> Any:
        """A result for figures and reports, which show its options and nothing else of `asked`."""
        options = _narrowed(asked, self.options_type).model_copy(update=self.when_drawn)
        return self.explain(core, loaded, data, options, asked.origin)

    def schema(self, suffix: str, *bases: type[Struct]) -> Any:
        """A schema of this method's, with the fields of all the bases. The last describes it."""
        example = {"method": self.name} if "method" in bases[-1].model_fields else {}
        bases = tuple(base for base in bases if base is not Options)
        return combined(
            self.name.title() + suffix, bases, bases[-1].__doc__, {**example, **self.example}
        )

    @cached_property
    def request_type(self) -> Any:
        return self.schema("Request", self.options_type, InstantRequest)

    @cached_property
    def figure_request_type(self) -> Any:
        return self.schema("FigureRequest", self.figure_type, self.options_type, OneInstance)


def _narrowed(asked: Options, kind: type[OptionsT]) -> OptionsT:
    return kind.of(**{name: getattr(asked, name) for name in kind.model_fields})


def _fcp(core: Core, loaded: Loaded, data: Any, options: fcp.FcpOptions) -> fcp.FcpResult:
    network = loaded.network
    admit(core.settings, len(data), *fcp.cost(network, len(data), options), _USE_A_JOB)
    rows = tables.bind(network, data)
    return fcp.explain(network, rows, options, first_row=rows.first_row)


def _shapley(core: Core, loaded: Loaded, data: Any, asked: ShapleyChoices) -> shapley.ShapleyResult:
    needs_thread()
    network, options = loaded.network, _narrowed(asked, shapley.ShapleyOptions)
    given: Rows | None
    if isinstance(named := asked.reference, str):
        given = reference_rows(core.store, loaded, named)
    else:
        given = shapley.bind_reference(network, named)
    reference, explainer = shapley.find_reference(network, given), loaded.last_explainer
    if isinstance(data, Rows):
        network = relabelled(network, data)
    if not (
        explainer
        and explainer.reference is reference
        and explainer.options == options
        and explainer.network.column_names == network.column_names
    ):
        explainer = shapley.Explainer(network, reference, options)
    seconds, numbers = len(data) * explainer.seconds, _NUMBERS_PER_COLUMN * len(network.columns)
    core.settings.enforce(
        "max_shapley_seconds", seconds, "The request would take about {} s", _USE_A_JOB
    )
    admit(core.settings, len(data), 0, len(data) * numbers, _USE_A_JOB)
    if reference.values.nbytes <= _KEPT_BYTES:
        loaded.last_explainer = explainer
    rows = tables.bind(network, data)
    return explainer.explain(rows, first_row=rows.first_row)


FCP = Instant(
    "fcp",
    "What the neurons are made of\n\nForward Composition Propagation gives each neuron as signed "
    "shares of the features. It does not say why a score is high.",
    fcp.FcpOptions,
    fcp.FcpReply,
    _fcp,
    fcp.warm_up,
    figures=("outputs", "network", "neuron", "grid"),
    figure_type=NeuronFigure,
    tensors=("compositions",),
    when_drawn={"layers": "all"},
)
SHAPLEY = Instant(
    "shapley",
    "Why this prediction\n\nShapley values give each raw column's contribution to the score, "
    "against reference rows, and the reasons that follow from them.",
    ShapleyChoices,
    shapley.ShapleyReply,
    _shapley,
    shapley.warm_up,
    figures=("waterfall", "contributions"),
    tensors=("contributions", "errors", "base"),
    example={"reference": "iris"},
)
INSTANT = [SHAPLEY, FCP]


def method_named(name: object) -> Instant:
    for method in INSTANT:
        if method.name == name:
            return method
    raise OptionError(f"'method': Choose from {listing([method.name for method in INSTANT])}.")
