"""The bodies of KServe's V1 protocol."""

from pydantic import AliasChoices, ConfigDict, Field

from pellucid.methods.fcp import FcpOptions
from pellucid.schemas.replies import ModelFcpReply
from pellucid.schemas.requests import Instance
from pellucid.structs import Label, Struct


class V1PredictRequest(Struct):
    """Instances to predict for. Other keys are ignored."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"instances": [[5, 3.5, 1.4, 0.2]]}]})

    instances: list[Instance] = Field(
        min_length=1, validation_alias=AliasChoices("instances", "inputs")
    )
    """Rows, each a list in the model's input order or an object keyed by column name."""


class V1ExplainRequest(FcpOptions, V1PredictRequest):
    """Instances to explain, with the options of `/explain/fcp`."""


class V1PredictReply(Struct):
    """An entry for each instance; with several heads, each is an object keyed by head."""

    model_id: str
    predictions: list[list[float] | dict[str, list[float]]]
    """The model's own output."""
    labels: list[Label | dict[str, Label]] | None = None
    """The predicted class. Absent for a regression."""


class V1ExplainReply(ModelFcpReply, V1PredictReply):
    """The replies of `:predict` and `/explain/fcp` in one."""


class V1ModelList(Struct):
    models: list[str]
    """Names, and the ids of the models that have none."""


class ModelReadiness(Struct):
    name: str
    ready: bool
