"""A 4-6-6-3 network and R. A. Fisher's Iris data, which `pellucid serve --demo` loads."""

from pathlib import Path

MODEL = Path(__file__).with_name("iris.onnx")
DATA = Path(__file__).with_name("iris.csv")


def invitation(url: str, needs_key: bool) -> str:
    """Two commands that work as pasted."""
    curl = "curl -s" + ' -H "Authorization: Bearer $KEY"' * needs_key
    flower = '{"model": "iris", "instance": [6.3, 2.8, 5.1, 1.5], "top": 2}'
    return f"""
Explain one flower with FCP:
  {curl} {url}/explain/fcp -d '{flower}'

Start a CVT job on the whole data set. Its result will be at /jobs/JOB_ID/result:
  {curl} {url}/explain/cvt -d '{{"model": "iris", "dataset": "iris"}}'

Or open {url}/ui
"""
