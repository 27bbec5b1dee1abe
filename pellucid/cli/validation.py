"""`pellucid validation`."""

from pellucid.cli.fairness import with_keyed_flags
from pellucid.cli.jobs import job_command
from pellucid.methods.validation import Validation
from pellucid.sheets.validation import SHEETS

command = with_keyed_flags(
    job_command(
        Validation,
        "Run the fairness, importance, CVT and faithfulness analyses. With --report, they are "
        "one file, with all the findings first.",
        SHEETS,
    )
)
