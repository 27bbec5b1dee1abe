"""A batch that is split over real workers, and a comparison, over HTTP."""

import io

import pandas as pd
import pyarrow.parquet as pq

import pellucid
from tests.methods.shapley.oracle import load, normal, steep


def test_jobs_answer_as_the_library_does(tmp_path, team):
    model, names = steep([20, 40, 1], "Sigmoid"), [f"c{i}" for i in range(20)]
    data = pd.DataFrame(normal(500, 20).round(2), columns=names).astype(str)
    data = data.assign(id=[f"{row:04}" for row in range(len(data))])
    data.loc[400, "c3"] = "twelve"
    other = steep([20, 40, 1], "Sigmoid", seed=1)
    reference = normal(30, 20, seed=1).tolist()
    data.to_csv(tmp_path / "in.csv", index=False)
    network = load(model, features=names)
    own = pellucid.batch(
        network, tmp_path / "in.csv", tmp_path / "own.parquet", reference, keep=["id"]
    )

    request = {
        "model": team.upload(model, features=names),
        "dataset": team.upload_data((tmp_path / "in.csv").read_bytes(), "text/csv"),
    }
    job = team.submit("batch", **request, reference=reference, keep=["id"])
    result = team.result(job)
    table = pq.read_table(io.BytesIO(team.get(f"/jobs/{job}/rows").content))
    assert len(team.events("block done", job_id=job)) > 2
    assert "Row 401, column" in team.get(f"/jobs/{job}/report").text

    sound = team.upload_data(data[:60].to_csv(index=False), "text/csv")
    request = request | {
        "dataset": sound,
        "against": {"model": team.upload(other, features=names)},
    }
    compared = team.result(team.submit("compare", **request))

    assert table.equals(pq.read_table(tmp_path / "own.parquet"))
    assert (result["explained"], result["failed"]) == (own.explained, own.failed) == (499, 1)
    expected = pellucid.compare(network, data[:60], against_model=load(other, features=names))
    assert compared["changed_decisions"] == expected.changed_decisions > 0
    assert [c["name"] for c in compared["changes"]] == [c.name for c in expected.changes]
