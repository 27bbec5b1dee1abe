"""The `pellucid` command with one more kind of job, which misbehaves on request."""

import os
import time

from pellucid.cli import main
from pellucid.jobs.kinds import KINDS, Kind
from pellucid.methods.analysis import Analysis, HeadOptions, Result


class ToyOptions(HeadOptions):
    blocks: int = 0
    pause: float = 0
    die: bool = False
    spin: bool = False
    crash: bool = False


class ToyResult(Result):
    sums: list[float]


class Toy(Analysis[ToyOptions, ToyResult]):
    """Sums the rows in blocks."""

    kind, options_type, result_type = "toy", ToyOptions, ToyResult
    seconds = property(lambda self: self.options.pause * max(1, self.blocks))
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
        return ToyResult(**dict(self.describe_input()), sums=sums)


if __name__ == "__main__":
    KINDS.append(Kind(Toy))
    main()
