"""`pellucid prune`."""

from pellucid.cli.invocation import SAVE
from pellucid.cli.jobs import job_command
from pellucid.methods.repair import Prune
from pellucid.sheets.repair import PRUNE_SHEETS

command = job_command(
    Prune, "Make a model's hidden layers narrower, and save it.", PRUNE_SHEETS, SAVE
)
