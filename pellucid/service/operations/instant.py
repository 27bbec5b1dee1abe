"""The methods that answer at once.

One entry in `INSTANT` gives a method its route, schemas, report, figures and KServe's explain.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import create_model

from pellucid import tables
from pellucid.errors import OptionError
from pellucid.loading.networks import Loaded
from pellucid.methods import fcp
from pellucid.phrases import listing
from pellucid.schemas.figures import NeuronFigure
from pellucid.schemas.requests import InstantRequest, OneInstance
from pellucid.service.operations.core import Core
from pellucid.service.operations.resources import admit
from pellucid.structs import Options, Struct
from pellucid.telemetry import metrics

_USE_A_JOB = "Send fewer rows at a time, or run a job: POST /explain/importance."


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

    def explain(self, core: Core, loaded: Loaded, data: Any, options: Options) -> Any:
        """For anything that `tables.bind` takes."""
        result = self.compute(core, loaded, data, options)
        metrics.rows_explained.inc(len(data))
        return result

    def schema(self, suffix: str, *bases: type[Struct]) -> Any:
        """A schema of this method's, with the fields of all the bases. The last describes it."""
        name, last = self.name.title() + suffix, bases[-1]
        return create_model(
            name, __base__=bases, __config__=last.model_config, __doc__=last.__doc__
        )

    @cached_property
    def request_type(self) -> Any:
        return self.schema("Request", self.options_type, InstantRequest)

    @cached_property
    def figure_request_type(self) -> Any:
        return self.schema("FigureRequest", self.figure_type, self.options_type, OneInstance)


def _fcp(core: Core, loaded: Loaded, data: Any, options: fcp.FcpOptions) -> fcp.FcpResult:
    network = loaded.network
    admit(core.settings, len(data), *fcp.cost(network, len(data), options), _USE_A_JOB)
    return fcp.explain(network, tables.bind(network, data), options)


FCP = Instant(
    "fcp",
    "What the neurons are made of\n\nForward Composition Propagation gives each neuron as signed "
    "shares of the features. It does not say why a score is high.",
    fcp.FcpOptions,
    fcp.FcpReply,
    _fcp,
    fcp.warm_up,
    figures=("outputs", "network", "neuron"),
    figure_type=NeuronFigure,
    tensors=("compositions",),
    when_drawn={"layers": "all"},
)
INSTANT = [FCP]


def method_named(name: object) -> Instant:
    for method in INSTANT:
        if method.name == name:
            return method
    raise OptionError(f"'method': Choose from {listing([method.name for method in INSTANT])}.")
