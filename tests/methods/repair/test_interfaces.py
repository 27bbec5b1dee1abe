"""The service and the command line give the library's file."""

import json

import pytest
from click.testing import CliRunner

import pellucid
from pellucid.cli import main
from tests import nets
from tests.methods.repair import loans

REPAIRS = {
    "mitigate": {"protected": ["sex"], "strengths": [10, 30], "steps": 40, "min_ratio": 0.6},
    "prune": {"keep": 0.5, "steps": 10},
}
FLAGS = {
    "mitigate": "--protected sex --strengths 10 --strengths 30 --steps 40 --min-ratio 0.6",
    "prune": "--keep 0.5 --steps 10",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    (folder / "model.onnx").write_bytes(loans.model())
    (folder / "meta.json").write_text(json.dumps(loans.METADATA))
    loans.table(800).to_csv(folder / "rows.csv", index=False)
    return folder


@pytest.fixture(scope="module", params=REPAIRS)
def repair(request, folder):
    kind = request.param
    return kind, getattr(pellucid, kind)(loans.network(), folder / "rows.csv", **REPAIRS[kind])


def command(folder, kind, flags):
    files = [folder / "model.onnx", folder / "rows.csv", "--metadata", folder / "meta.json"]
    return CliRunner().invoke(
        main, [kind, *map(str, files), *flags.split()], catch_exceptions=False
    )


def test_a_job_stores_a_new_model_and_moves_no_name(team, folder, repair):
    (kind, expected), original = repair, team.upload(loans.model(), name="loans", **loans.METADATA)
    dataset = team.upload_data((folder / "rows.csv").read_bytes())

    job = team.post(f"/repair/{kind}", json={"model": "loans", "dataset": dataset, **REPAIRS[kind]})
    result = team.result(job_id := job.json()["job_id"], include="held_out")

    new = team.get(f"/models/{result['new_model_id']}").json()
    assert team.get(f"/models/{new['model_id']}/file").content == expected.onnx
    assert (new["made_from"], new["made_by"], new["name"]) == (original, job_id, None)
    assert team.get("/models/loans").json()["model_id"] == original
    assert result["held_out"] == expected.held_out.tolist()
    instance = {"income": 90_000, "tenure": 1, "sex": "f"}
    reply = team.post("/explain/fcp", json={"model": new["model_id"], "instance": instance})
    assert reply.json()["explanations"][0]["prediction"] == "yes"
    assert new["model_id"] in team.get(f"/jobs/{job_id}/report").text


def test_what_cannot_be_repaired_is_refused_at_submission(team):
    width = len(pellucid.load(nets.CORPUS / "blocks_gated" / "model.onnx").columns)
    trunk = {"model": team.upload("blocks_gated"), "instances": [[0] * width] * 30, "keep": 0.5}

    reply = team.post("/repair/prune", json=trunk)

    assert (reply.status_code, reply.json()["op_type"]) == (422, "Mul")


def test_a_command_saves_the_file(folder, repair, tmp_path):
    (kind, expected), new = repair, tmp_path / "new.onnx"

    done = command(folder, kind, f"{FLAGS[kind]} --save {new}")

    assert (done.exit_code, "chosen" in done.stdout) == (0, True)
    assert new.read_bytes() == expected.onnx


def test_a_command_with_no_good_candidate_fails_and_keeps_its_figures(folder, tmp_path):
    flags = f"--protected sex --strengths 0 --steps 5 -o {tmp_path}/out.json"

    done = command(folder, "mitigate", f"{flags} --save {tmp_path}/new.onnx")

    assert (done.exit_code, "No candidate" in done.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["out.json"]


def test_a_command_never_replaces_the_original(folder):
    done = command(folder, "prune", f"--keep 0.5 --save {folder}/model.onnx")

    assert (done.exit_code, "one of the inputs" in done.stderr) == (1, True)
    assert (folder / "model.onnx").read_bytes() == loans.model()
