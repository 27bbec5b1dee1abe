"""What the tests do to a core, in this process."""

import io

import orjson

from pellucid.jobs.janitor import Janitor
from pellucid.jobs.kinds import kind_named
from pellucid.model.metadata import Metadata
from pellucid.service.operations.uploads import TableFile
from pellucid.storage.blobs import SIZES
from pellucid.workers.runner import Runner
from tests import nets

MODEL = nets.mlp([2, 3, 2])


def table(seed=0, rows=8, header="a,b"):
    lines = [",".join(map(str, row)) for row in nets.Graph(seed).normal(rows, 2).round(2)]
    return TableFile(io.BytesIO("\n".join([header, *lines]).encode()), "folder/rows.csv")


def add_data(core, name=None, seed=0, rows=8):
    return core.uploads.add_dataset(table(seed, rows), name=name)[0]


def add_model(core, model=MODEL, *, reference=None, preprocessor=None, **metadata):
    more = {"reference": reference, "preprocessor": preprocessor}
    return core.uploads.add_model(model, {}, Metadata(**metadata), **more)[0]


def submit(core, kind="cvt", key=None, **body):
    kind = kind_named(kind)
    request = kind.request_type.of(**{"model": "m", "dataset": "d"} | body)
    return core.submissions.submit(kind, request, request_id="test", idempotency_key=key)


def stock(core):
    """A model "m" and a data set "d"."""
    return add_model(core, name="m"), add_data(core, "d")


def finish(core, job):
    """Work until a job ends, and return it."""
    runner = Runner(core.settings)
    for _ in range(1000):
        if (job := core.jobs.get(job.job_id)).ended:
            break
        runner.work()
    assert job.status == "succeeded", job.error
    return job


def result(core, job, *include):
    text = core.results.json(job, include)
    return orjson.loads(text if isinstance(text, bytes) else b"".join(text))


def sweep(core):
    Janitor(core.store, core.queue, core.settings).sweep()


def stored_bytes(core):
    return core.store.backend.total(SIZES)
