"""The flags of the commands that take protected columns."""

from contextlib import suppress
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from pellucid.methods.fairness.options import name_of


def _entry(text: str) -> str | list[str]:
    """A column, or an intersection as a JSON list."""
    with suppress(ValidationError):
        return TypeAdapter(list[str]).validate_json(text)
    return text


def _keyed(flag: click.Parameter, several: bool) -> None:
    """Let a flag name its column, as in `--cuts age=25`."""

    def convert(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> Any:
        columns = [
            name
            for entry in context.params["protected"]
            for name in ([entry] if isinstance(entry, str) else [*entry, name_of(entry)])
        ]
        if given and not columns:
            raise click.BadParameter("it needs a --protected column.")
        keyed: dict[str, list[str]] = {}
        for text in given:
            column = max((c for c in columns if text.startswith(f"{c}=")), key=len, default=None)
            if column is None and len(columns) > 1:
                raise click.BadParameter("with several protected columns, write COLUMN=VALUE.")
            value = text if column is None else text.removeprefix(f"{column}=")
            keyed.setdefault(column or columns[0], []).append(value)
        return {name: own if several else own[-1] for name, own in keyed.items()} or None

    flag.callback, flag.multiple, flag.metavar = convert, True, "[COLUMN=]VALUE"


def key_flags(command: click.Command) -> None:
    """For a command that has `protected` and `cuts`, and perhaps the groups' `reference`."""
    flags = {flag.name: flag for flag in command.params}
    flags["protected"].is_eager = True  # the other two read it
    flags["protected"].callback = lambda _, __, given: tuple(map(_entry, given))
    _keyed(flags["cuts"], several=True)
    if "reference" in flags:
        _keyed(flags["reference"], several=False)
