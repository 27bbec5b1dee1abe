"""What the package's doctests start from: the Iris model and data, in an empty folder."""

import pytest


@pytest.fixture(autouse=True)
def _iris(request):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    import pandas as pd

    import pellucid
    from pellucid.demo import DATA, MODEL

    request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
    names = {"pellucid": pellucid, "network": pellucid.load(MODEL), "iris": pd.read_csv(DATA)}
    request.getfixturevalue("doctest_namespace").update(names)
