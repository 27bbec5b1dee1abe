"""The `pellucid` command."""

import atexit
import gc
from importlib import import_module
from typing import Any

import click

from pellucid import __version__
from pellucid.cli.server import COMMANDS
from pellucid.cli.text import printable
from pellucid.errors import PellucidError

# Each is `command` in the module of its name, which is imported only when it is run.
_OWN_COMMANDS = {
    "inspect": "Show how a model's graph was read.",
    "shapley": "Say why each row has its prediction.",
    "batch": "Explain every row into a Parquet or CSV file.",
    "fcp": "Show what the neurons are made of, in each row.",
}
_JOB_COMMANDS = {
    "cvt": "Find the features and paths that matter over a data set.",
    "importance": "Find what the decisions and the neurons are made of.",
    "fairness": "Compare how protected groups are treated.",
    "faithfulness": "Test whether feature rankings can be trusted.",
    "validation": "Run CVT and the three audits, for one --report to file.",
    "compare": "Find what differs between two models or two data sets.",
    "mitigate": "Fine-tune a model until protected groups are treated alike.",
    "prune": "Make a model's hidden layers narrower.",
}
_LOCAL_COMMANDS = _OWN_COMMANDS | _JOB_COMMANDS


def _collect_less() -> None:
    """Imports are most of a short command, and the collector would go through them many times."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_LOCAL_COMMANDS, *COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _LOCAL_COMMANDS:
            return COMMANDS.get(cmd_name)
        _collect_less()
        if cmd_name in _JOB_COMMANDS:
            from pellucid.cli.jobs import job_command

            return job_command(cmd_name, _JOB_COMMANDS[cmd_name])
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Explain or repair a model file"):
            formatter.write_dl(list(_LOCAL_COMMANDS.items()))
        with formatter.section("Run the service"):
            formatter.write_dl([(name, c.get_short_help_str(80)) for name, c in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PellucidError as error:
            raise click.ClickException(printable(str(error))) from None
        except MemoryError:
            raise click.ClickException("Out of memory. Use a sample of the rows.") from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="pellucid %(version)s")
def main() -> None:
    """See inside a tabular neural network that is saved as ONNX."""
