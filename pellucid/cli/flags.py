"""Command-line flags made from the fields of an `Options` class, so that none is written twice."""

from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from pellucid.structs import Options

_OptionsT = TypeVar("_OptionsT", bound=Options)


def path_flag(names: str, text: str, metavar: str = "FILE", required: bool = False) -> click.Option:
    path = click.Path(path_type=Path, readable=False, allow_dash=True)
    return click.Option(names.split(), type=path, metavar=metavar, required=required, help=text)


def flags_of(options_type: type[Options]) -> list[click.Option]:
    fields = options_type.model_fields.items()
    return [_flag(field.alias or name, field) for name, field in fields]


def options_from(options_type: type[_OptionsT], flags: Mapping[str, Any]) -> _OptionsT:
    """The flags that were given, validated. The others keep the class's defaults."""
    return options_type.of(**{k: v for k, v in flags.items() if v is not None and v != ()})


def _flag(name: str, field: FieldInfo) -> click.Option:
    flag, kinds = name.strip("_").replace("_", "-"), _alternatives(field.annotation)
    lists = [kind for kind in kinds if get_origin(kind) in (list, tuple)]
    words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
    if lists:
        kinds = [k for k in kinds if k not in lists] + _alternatives(get_args(lists[0])[0])
    text = " ".join((field.description or "").replace("`", "").split())
    if lists:
        text += " Repeat the flag to give several."
    default = field.get_default(call_default_factory=True)
    if not field.is_required() and default not in (None, [], (), {}):
        shown = ", ".join(map(str, default)) if isinstance(default, list | tuple) else default
        text += f"  [default: {shown}]"
    if kinds == [bool] and not lists:
        return click.Option([f"--{flag}/--no-{flag}", name], default=None, help=text)
    return click.Option(
        [f"--{flag}", name],
        type=_value_type(kinds),
        multiple=bool(lists),
        # Where a word can stand in place of the list, as in `--layers all`, it comes alone.
        callback=lambda _, __, v: v[0] if lists and len(v) == 1 and v[0] in words else v,
        required=field.is_required(),
        help=text,
    )


def _alternatives(annotation: Any) -> list[Any]:
    """The members of a union, but None."""
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in _alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def _value_type(kinds: list[Any]) -> Any:
    if all(get_origin(kind) is Literal for kind in kinds):
        return click.Choice([choice for kind in kinds for choice in get_args(kind)])
    return kinds[0] if kinds in ([int], [float]) else str
