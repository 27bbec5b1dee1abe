"""Data as people have it, turned into rows that fit a model.

`read` makes a typed Arrow table of a file, once. `bind` makes a model's rows of any data. The names
here do not import PyArrow, so a caller with an array or a JSON instance never waits for it.
"""

from pellucid.tables.bind import bind
from pellucid.tables.bind.arrays import bind_tensors
from pellucid.tables.bind.checks import check_order, refuse_misunderstood

__all__ = ["bind", "bind_tensors", "check_order", "refuse_misunderstood"]
