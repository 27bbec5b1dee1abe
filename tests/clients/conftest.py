"""These tests run in `.venv-clients`, and the service that they call in `.venv`."""

import json

import numpy as np
import pytest

from tests.live import CORPUS, ROOT, Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("clients"), "api", api_keys="secret")
    service.python = ROOT / ".venv/bin/python"
    with service:
        yield service


@pytest.fixture
def key(service):
    """New for each test, because the clients write to the headers that they are given."""
    return {"Authorization": f"Bearer {service.key}"}


class Case:
    """A model of the corpus, its rows, and what `/explain/fcp` makes of them."""

    def __init__(self, service, name):
        self.name, self.model_id = name, service.upload(name, name=name)
        self.instances = json.loads((CORPUS / name / "case.json").read_text())["instances"]
        reply = service.post("/explain/fcp", json={"model": name, "instances": self.instances})
        self.explanations = reply.json()["explanations"]
        self.compositions = np.array([each["compositions"] for each in self.explanations], "f4")
        self.metadata = service.get(f"/v2/models/{name}").json()

    def tensors(self):
        """The name, datatype and array of each input that the model announces."""
        rows, end = np.array([each["values"] for each in self.explanations], object), 0
        for entry in self.metadata["inputs"]:
            start, end = end, end + int(np.prod(entry["shape"][1:]))
            dtype = entry["datatype"].lower().replace("fp", "float").replace("bytes", "object")
            array = rows[:, start:end].reshape(entry["shape"]).astype(dtype)
            yield entry["name"], entry["datatype"], array


@pytest.fixture(
    scope="session",
    params=[
        "sklearn_multiclass",
        "sklearn_columns_onehot",
        "sklearn_imputer",
        "extend_embeddings",
        "extend_two_heads",
        "torch_flatten",
    ],
)
def case(request, service):
    return Case(service, request.param)
