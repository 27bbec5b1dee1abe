"""Bases for the options and results of the methods.

They are pydantic models so that one definition serves the library, the command line, the HTTP
schemas and the stored results.
"""

import re
from typing import Annotated, Any, Self

import numpy as np
import orjson
from pydantic import (
    BaseModel,
    ConfigDict,
    GetPydanticSchema,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import core_schema

from pellucid.arrays import Floats
from pellucid.errors import OptionError

# Arrays stay arrays in `model_dump()`, so that orjson writes them without Python floats.
_AS_LISTS = core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist, when_used="json")
_AS_ARRAY = GetPydanticSchema(
    lambda *_: core_schema.no_info_plain_validator_function(
        np.ascontiguousarray, serialization=_AS_LISTS
    )
)
_BRANCH = re.compile(
    r"str|int|float|bool|constrained-\w+|(list|dict|tuple|literal|nullable|function-\w+)\[.*\]"
)
"""How pydantic names a member of a union, in the place of an error."""
_NUMBERS = {"type": "array", "items": {"type": "number"}}

Vector = Annotated[Floats, _AS_ARRAY, WithJsonSchema(_NUMBERS)]
Matrix = Annotated[Floats, _AS_ARRAY, WithJsonSchema({"type": "array", "items": _NUMBERS})]

Label = str | int | float | bool
"""A class label or a category, as the model or the user spells it."""


def to_json(value: object) -> bytes:
    """Strict JSON for plain values and NumPy arrays. NaN becomes null."""
    return orjson.dumps(value, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)


def explain_invalid(error: ValidationError) -> str:
    """One sentence for a failed validation. It names the field and never quotes the input."""
    found = error.errors(include_input=False, include_url=False)
    faults = [([p for p in e["loc"] if not _BRANCH.fullmatch(str(p))], e["msg"]) for e in found]
    # Of a union's branches, those that got furthest into the value are the ones that were meant.
    place = max((loc for loc, _ in faults if loc[:1] == faults[0][0][:1]), key=len)
    first, *others = dict.fromkeys(
        text.removeprefix("Value error, ").rstrip(".") for loc, text in faults if loc == place
    )
    message = " or ".join([first, *(text.removeprefix("Input should be ") for text in others)])
    return f"'{'.'.join(map(str, place))}': {message}." if place else f"{message}."


class Struct(BaseModel):
    """Typed fields whose docstrings are its schema's descriptions."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    def to_json(self, **dump_options: Any) -> bytes:
        """The fields as strict JSON; `model_validate_json` reads it back."""
        return to_json(self.model_dump(**dump_options))


class Options(Struct):
    """What a caller may choose. A misspelt name is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def of(cls, **values: object) -> Self:
        """Validate keyword arguments, raising `OptionError`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise OptionError(explain_invalid(error)) from None
