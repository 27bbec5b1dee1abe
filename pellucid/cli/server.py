"""The commands that run the service."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from pellucid.schemas.settings import Settings

_host = click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
_port = click.option("--port", type=int, help="The port to listen on.  [default: 8000]")
_data_dir = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the service keeps its files.  [default: ~/.local/share/pellucid]",
)


@click.command()
@_host
@_port
@_data_dir
@click.option("--demo", is_flag=True, help="Load a small Iris model and data set to try.")
def serve(demo: bool, **options: Any) -> None:
    """Run the API and a worker. Every setting is also a PELLUCID_* variable."""
    _launch(options, api=True, worker=True, demo=demo)


@click.command()
@_host
@_port
@_data_dir
def api(**options: Any) -> None:
    """Run the API alone."""
    _launch(options, api=True, worker=False)


@click.command()
@_data_dir
def worker(**options: Any) -> None:
    """Run a worker alone."""
    _launch(options, api=False, worker=True)


@click.command()
@_data_dir
@click.option("--max-age", default=30.0, show_default=True, help="Of the heartbeat, in seconds.")
def probe(max_age: float, **options: Any) -> None:
    """Exit with 0 if the worker of this data folder is taking work, and with 1 if not."""
    try:
        age = time.time() - _settings(options).heartbeat_file.stat().st_mtime
    except FileNotFoundError:
        raise click.ClickException("No worker is running.") from None
    if age > max_age:
        raise click.ClickException(f"The worker has been silent for {age:.0f} s.")
    click.echo("The worker is alive.")


COMMANDS = {str(command.name): command for command in (serve, api, worker, probe)}


def _settings(options: dict[str, Any]) -> "Settings":
    from pydantic import ValidationError

    from pellucid.schemas.settings import Settings, variable

    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]  # the whole error would quote the value, which may be a secret
        raise click.ClickException(f"{variable(str(first['loc'][0]))}: {first['msg']}.") from None


def _launch(options: dict[str, Any], *, api: bool, worker: bool, demo: bool = False) -> None:
    # The service's own processes and threads fill the CPUs; BLAS must add none that spin.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"

    from pellucid.service.processes.launch import launch

    try:
        launch(_settings(options), api=api, worker=worker, demo=demo)
    except OSError as error:
        raise click.ClickException(str(error)) from None
