"""`pellucid.Client` gives what the library gives, even when replies are lost."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import requests

import pellucid
from pellucid.schemas.errors import NotFoundError, UnauthorizedError, UnavailableError
from tests import nets
from tests.live import CORPUS, ROOT

IRIS, TABLE = ROOT / "pellucid/demo/iris.onnx", ROOT / "pellucid/demo/iris.csv"
NETWORK, FRAME = pellucid.load(IRIS), pd.read_csv(TABLE)


@pytest.fixture(scope="module")
def client(team):
    with pellucid.Client(team.url, team.key) as client:
        client.upload_model(IRIS, name="iris", reference=FRAME[::5])
        yield client


def test_rows_of_every_kind_are_explained_as_the_library_does(client):
    frame = FRAME.iloc[[70, 3]]
    array = frame[list(NETWORK.column_names)].to_numpy()
    expected = pellucid.fcp(NETWORK, array).compositions
    for rows in (
        frame,
        frame.iloc[:, ::-1],
        array,
        array.tolist(),
        array[0],
        frame.iloc[0],
        frame.to_dict("records"),
    ):
        found = [each.compositions for each in client.fcp("iris", rows).explanations]
        assert len(found) == (1 if np.ndim(rows) == 1 and not isinstance(rows, list) else 2)
        np.testing.assert_allclose(found, expected[: len(found)], atol=1e-6)
    for given, typical in ((None, FRAME[::5]), (FRAME[:9], FRAME[:9]), (TABLE, FRAME)):
        found = [each.contributions for each in client.shapley("iris", frame, given).explanations]
        np.testing.assert_allclose(
            found, pellucid.shapley(NETWORK, frame, typical).contributions, atol=1e-6
        )


NUMBERS = FRAME[list(NETWORK.column_names)].iloc[[70, 3, 120]]
ARRAY = NUMBERS.to_numpy()
ODD_ROWS = {
    "numbered columns": pd.DataFrame(ARRAY, index=[7, 3, 5]),
    "numbered series": pd.Series(ARRAY[0]),
    "series with a date": NUMBERS.assign(day=pd.Timestamp("2020-01-01")).iloc[0],
    "input in the index": NUMBERS.set_index(NUMBERS.columns[1]),
    "record array": NUMBERS.iloc[:, ::-1].to_records(index=False),
    "objects": ARRAY.astype(object),
    "big-endian": ARRAY.astype(">f8"),
    "tuples": tuple(map(tuple, ARRAY)),
}


@pytest.mark.parametrize("rows", ODD_ROWS.values(), ids=ODD_ROWS)
def test_what_the_library_takes_is_sent_at_once_and_as_a_data_set(client, team, rows):
    expected = pellucid.fcp(NETWORK, rows).output
    found = [each.output for each in client.fcp("iris", rows).explanations]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    stored = client.upload_dataset(rows).dataset_id
    page = team.get(f"/datasets/{stored}/instances", params={"model": "iris"}).json()
    assert page["instances"] == ARRAY[: len(expected)].tolist()


def test_no_value_is_chosen_silently(client):
    with pytest.raises(pellucid.DataError, match=r"Row 3.*missing"):
        client.cvt("iris", np.ma.masked_equal(ARRAY, ARRAY[2, 2]))
    twice = pa.table([*ARRAY.T, ARRAY[:, 0] + 1], [*NUMBERS, NUMBERS.columns[0]])
    with pytest.raises(pellucid.DataError, match="more than one column"):
        client.fcp("iris", twice)


def test_a_job_gives_the_librarys_own_result(client, tmp_path):
    expected = pellucid.cvt(NETWORK, FRAME)
    (tmp_path / "parts").mkdir()
    for number, part in enumerate((FRAME[:50], FRAME[50:])):
        part.to_parquet(tmp_path / f"parts/{number}.parquet", index=False)
    stored = client.upload_dataset(TABLE, name="flowers")
    for data in (FRAME, TABLE, tmp_path / "parts", stored, "flowers", FRAME.to_dict("records")):
        result = client.cvt("iris", data)
        assert type(result) is type(expected)
        np.testing.assert_allclose(result.correlations[0], expected.correlations[0], atol=1e-6)
    assert "<svg" in pellucid.report(result).html


def test_a_batch_is_a_table(client):
    table = client.batch("iris", FRAME[:7], method="shapley", keep=["species"])
    assert table["species"].to_pylist() == table["prediction"].to_pylist() == ["setosa"] * 7


def test_downloads_and_lists(client, tmp_path):
    job = client.submit("importance", "iris", FRAME)
    client.save_rows(job, tmp_path / "rows.csv")
    client.save_report(job, tmp_path / "report.html")
    client.save_model("iris", tmp_path / "back.onnx")
    assert len(pd.read_csv(tmp_path / "rows.csv")) == client.rows(job).num_rows == len(FRAME)
    assert job.job_id in (tmp_path / "report.html").read_text()
    assert (tmp_path / "back.onnx").read_bytes() == IRIS.read_bytes()
    assert [one.job_id for one in client.jobs("succeeded", "importance", "iris")] == [job.job_id]
    assert client.jobs(status="failed") == client.models(name="absent") == []

    model = client.upload_model(CORPUS / "torch_default/model.onnx", {"name": "with.weights"})
    assert [one.model_id for one in client.models("with.weights")] == [model.model_id]
    client.delete_model("with.weights")
    with pytest.raises(NotFoundError):
        client.save_model(model, tmp_path / "gone.onnx")
    assert len(list(tmp_path.iterdir())) == 3


def test_a_preprocessor_makes_the_model_speak_in_raw_columns(client):
    g = nets.Graph()
    scaler, rows = (
        g.model(g.Div(g.Sub(g.input(2), [40.0, 3.0]), [10.0, 2.0])),
        np.array([[55.0, 1.0]]),
    )
    model = client.upload_model(nets.mlp([2, 3, 2]), preprocessor=scaler)
    [found] = client.fcp(model, rows).explanations
    assert (found.values, found.inputs.tolist()) == ([55, 1], [1.5, -1])


def test_refusals_are_the_librarys_errors(client, team):
    with pytest.raises(pellucid.DataError) as refusal:
        client.fcp("iris", [[1, 2, 3, 4], [1, 2, "x", 4]])
    assert refusal.value.details["row"] == 2
    with pytest.raises(pellucid.DataError, match="infinite"):
        client.fcp("iris", np.array([1, 2, np.inf, 4]))
    with pytest.raises(pellucid.ModelError):
        client.upload_model(b"not a model")
    with pytest.raises(pellucid.OptionError, match="top_kay"):
        client.cvt("iris", FRAME, top_kay=3)
    with pytest.raises(UnauthorizedError):
        pellucid.Client(team.url, "wrong").models()


class LosesFirstReplies(BaseHTTPRequestHandler):
    """A proxy that passes every request on, but drops one reply and then turns one into a 502."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = requests.request(
            self.command, self.server.url + self.path, data=body, headers=self.headers
        )
        self.server.seen += 1
        if turn := [2, 0, 1][self.server.seen % 3]:
            self.send_response(502 if turn == 1 else reply.status_code)
            self.end_headers()
            self.wfile.write(b"<html>" if turn == 1 else reply.content)

    do_DELETE = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


def test_a_lost_reply_makes_no_second_job_and_no_error(shared_service):
    team = shared_service.new_team()
    with ThreadingHTTPServer(("127.0.0.1", 0), LosesFirstReplies) as proxy:
        proxy.url, proxy.seen = team.url, 0
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_port}"
        client = pellucid.Client(url, team.key)
        job = client.submit("cvt", team.upload(IRIS.read_bytes()), TABLE)
        assert (job.rows, team.get("/jobs").json()["total"], proxy.seen) == (len(FRAME), 1, 6)
        client.delete_job(job)
        assert team.get("/jobs").json()["total"] == 0
        with pytest.raises(UnavailableError, match="does not answer"):
            pellucid.Client(url, team.key, retry_seconds=0).cancel(job)
        proxy.shutdown()
