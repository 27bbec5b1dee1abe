"""`pellucid faithfulness`."""

from pellucid.cli.invocation import REFERENCE
from pellucid.cli.jobs import job_command
from pellucid.methods.faithfulness import Faithfulness
from pellucid.sheets.faithfulness import SHEETS

command = job_command(
    Faithfulness,
    "Test feature rankings by replacing the features with their mean, in ranked order.",
    SHEETS,
    REFERENCE,
)
