"""`pellucid mitigate`."""

from pellucid.cli.fairness import with_keyed_flags
from pellucid.cli.invocation import SAVE
from pellucid.cli.jobs import job_command
from pellucid.methods.repair import Mitigate
from pellucid.sheets.repair import MITIGATE_SHEETS

_SUMMARY = "Fine-tune a model until protected groups are treated alike, and save it."
command = with_keyed_flags(job_command(Mitigate, _SUMMARY, MITIGATE_SHEETS, SAVE))
