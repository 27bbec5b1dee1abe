"""`pellucid importance`."""

from pellucid.cli.invocation import REFERENCE
from pellucid.cli.jobs import job_command
from pellucid.methods.importance import Importance
from pellucid.sheets.importance import SHEETS

command = job_command(
    Importance,
    "Find the features that a model's decisions and neurons are made of, over a data set.",
    SHEETS,
    REFERENCE,
)
