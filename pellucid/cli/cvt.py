"""`pellucid cvt`."""

from pellucid.cli.jobs import job_command
from pellucid.methods.cvt import Cvt
from pellucid.sheets.cvt import SHEETS

command = job_command(
    Cvt,
    "Find the features and paths that tell a model's outputs apart over a data set (CVT).",
    SHEETS,
)
