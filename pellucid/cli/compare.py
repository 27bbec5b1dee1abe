"""`pellucid compare`."""

from pellucid.cli.invocation import AGAINST
from pellucid.cli.jobs import job_command
from pellucid.methods.compare import Compare
from pellucid.sheets.compare import SHEETS

_SUMMARY = "Find what differs with another model, another data set or both."
command = job_command(Compare, _SUMMARY, SHEETS, *AGAINST)
