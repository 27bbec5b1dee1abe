from typing import Literal

import click
import pytest
from pydantic import Field

from pellucid.cli.flags import flags_of, options_from
from pellucid.structs import Label, Options


class Choices(Options):
    protected: list[str]
    """The columns to audit."""
    cut_points: list[float] = Field(default_factory=list)
    favourable: Label | None = None
    layers: Literal["all"] | list[int] = "all"
    level: float = 0.95
    proxies: bool = True


COMMAND = click.Command("audit", params=flags_of(Choices))


def parse(*arguments):
    return options_from(Choices, COMMAND.make_context("audit", list(arguments)).params)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], {}),
        (["--protected", "sex"], {"protected": ["age, years", "sex"]}),
        (["--cut-points", "25", "--cut-points", "60"], {"cut_points": [25, 60]}),
        (["--favourable", "01", "--level", "0.9"], {"favourable": "01", "level": 0.9}),
        (["--layers", "all", "--no-proxies"], {"proxies": False}),
        (["--layers", "2"], {"layers": [2]}),
    ],
)
def test_flags_follow_the_fields(arguments, expected):
    options = parse("--protected", "age, years", *arguments)
    assert options == Choices(**{"protected": ["age, years"]} | expected)


def test_a_required_field_is_a_required_flag():
    with pytest.raises(click.MissingParameter):
        parse()


def test_help_comes_from_the_fields():
    text = COMMAND.get_help(click.Context(COMMAND))
    assert "The columns to audit." in text
    assert "[default: 0.95]" in text
