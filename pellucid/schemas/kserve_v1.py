"""The bodies of KServe's V1 protocol."""

from typing import Any

from pydantic import AliasChoices, ConfigDict, Field

from pellucid.schemas.requests import Instance
from pellucid.structs import Label, Struct


class DecisionOptions(Struct):
    """How scores become a prediction."""

    model_config = ConfigDict(allow_inf_nan=False)

    threshold: float | None = None
    """For two classes: predict the second when its output is above this."""
    head: str | None = None
    """For a model with several outputs, the one that `threshold` is for. By default, the first."""


class V1Request(Struct):
    """Instances, with options beside them or in `parameters`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"instances": [[5, 3.5, 1.4, 0.2]]}]})

    instances: list[Instance] = Field(
        min_length=1, validation_alias=AliasChoices("instances", "inputs")
    )
    """Rows, each a list in the model's input order or an object keyed by column name."""
    parameters: dict[str, Any] | None = None
    """Any of the options. Other keys here are ignored, as clients add their own."""


class V1PredictRequest(DecisionOptions, V1Request):
    """Instances to predict for. Other keys are ignored."""


class V1ExplainRequest(V1Request):
    """Instances to explain, with the options of the method's own route under `/explain`."""

    method: str = "fcp"


class V1PredictReply(Struct):
    """An entry for each instance; with several heads, each is an object keyed by head."""

    model_id: str
    predictions: list[list[float] | dict[str, list[float]]]
    """The model's own output."""
    labels: list[Label | list[int] | dict[str, Label | list[int]]] | None = None
    """The predicted class, or a 0 or 1 for each of several labels. Absent for a regression."""
    rules: dict[str, str]
    """For each head, how its prediction is made."""
    left_out: dict[str, str]
    """The file's outputs that are not served, each with the reason."""


class V1ModelList(Struct):
    models: list[str]
    """Names, and the ids of the models that have none."""


class ModelReadiness(Struct):
    name: str
    ready: bool
