"""The `pellucid` command with more kinds of job, which misbehave on request.

It treats every data set of several pieces as a large one. With the setting `toy_release`, it
passes for another release.
"""

import os
import sys
import time

import pellucid

if __name__ == "__main__":
    pellucid.__version__ = os.environ.get("PELLUCID_TOY_RELEASE", pellucid.__version__)

from pellucid.cli import main
from pellucid.jobs import findings
from pellucid.jobs.kinds import KINDS, Kind
from pellucid.methods.analysis import Analysis, HeadOptions, Result
from pellucid.model.export import to_onnx


class ToyOptions(HeadOptions):
    blocks: int = 0
    pause: float = 0
    die: bool = False
    spin: bool = False
    crash: bool = False
    bulk: int = 0
    copy_model: bool = False


class ToyResult(Result):
    sums: list[float]
    reference_rows: int = 0
    bulky: list[float] | None = None
    new_model_id: str | None = None


class Toy(Analysis[ToyOptions, ToyResult]):
    """Sums the rows in blocks."""

    kind, options_type, result_type = "toy", ToyOptions, ToyResult
    seconds = property(lambda self: self.options.pause * max(1, self.blocks))
    stored_bytes = property(lambda self: self.options.bulk)
    blocks = property(lambda self: self.options.blocks)

    def compute(self, block, progress):
        if self.options.die:
            os._exit(9)
        if self.options.crash:
            raise RuntimeError(f"A message that quotes {self.rows.values.tolist()}")
        while self.options.spin:  # and never report progress
            pass
        for tick in range(ticks := round(self.options.pause / 0.05)):
            time.sleep(0.05)
            progress(tick / ticks)
        return {"sum": self.rows.values[block :: max(1, self.blocks)].sum()}

    def finish(self, parts, progress):
        sums = [float(part["sum"]) for part in parts or [self.compute(0, progress)]]
        self.new_model = to_onnx(self.network) if self.options.copy_model else None
        typical = len(self.network.reference or ())
        return ToyResult(**dict(self.describe_input()), sums=sums, reference_rows=typical)


class Pair(Toy):
    """Gives the outputs of the other model, and the rows of the other data set."""

    kind = "pair"

    def __init__(self, *first, against):
        super().__init__(*first)
        self.sizes = [against[0].layers[-1].width, len(against[1])]

    def finish(self, parts, progress):
        return ToyResult(**dict(self.describe_input()), sums=self.sizes)


TOYS = [Kind(Toy, takes=["reference"]), Kind(Pair, optional={"bulky": "bulky"}, takes=["against"])]

if __name__ == "__main__":
    KINDS.extend(TOYS)
    findings.WORTH_SAVING = 0
    if routes := sys.modules.get("pellucid.service.http.routes.explain"):  # it was forked
        for toy in TOYS:
            routes._add_job_route(toy)
    main()
