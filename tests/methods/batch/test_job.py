"""The batch over HTTP, split over real workers."""

import io

import pandas as pd
import pyarrow.parquet as pq

import pellucid
from tests.live import Service
from tests.methods.shapley.oracle import load, normal, steep


def test_a_split_job_writes_the_library_s_table(tmp_path):
    model, names = steep([20, 40, 1], "Sigmoid"), [f"c{i}" for i in range(20)]
    data = pd.DataFrame(normal(900, 20).round(2), columns=names).astype(str)
    data = data.assign(id=[f"{row:04}" for row in range(len(data))])
    data.loc[700, "c3"] = "twelve"
    reference = normal(30, 20, seed=1).tolist()
    data.to_csv(tmp_path / "in.csv", index=False)
    network = load(model, features=names)
    own = pellucid.batch(
        network, tmp_path / "in.csv", tmp_path / "own.parquet", reference, keep=["id"]
    )

    with Service(tmp_path / "service", worker_processes=2) as service:
        request = {
            "model": service.upload(model, features=names),
            "dataset": service.upload_data((tmp_path / "in.csv").read_bytes(), "text/csv"),
        }
        job = service.submit("batch", **request, reference=reference, keep=["id"])
        result = service.result(job)
        table = pq.read_table(io.BytesIO(service.get(f"/jobs/{job}/rows").content))
        assert len(service.events("block done", job_id=job)) > 2
        assert "Row 701, column" in service.get(f"/jobs/{job}/report").text

    assert table.equals(pq.read_table(tmp_path / "own.parquet"))
    assert (result["explained"], result["failed"]) == (own.explained, own.failed) == (899, 1)
