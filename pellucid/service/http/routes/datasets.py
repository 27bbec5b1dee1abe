"""/datasets"""

from typing import Any

from flask import Response
from flask_openapi import APIBlueprint, Tag

from pellucid.schemas.figures import InstancePage, InstancesQuery
from pellucid.schemas.replies import DatasetPage, DatasetReply
from pellucid.schemas.requests import (
    DatasetLocation,
    DatasetPath,
    Retitling,
    UploadQuery,
    UploadsQuery,
)
from pellucid.schemas.stored import StoredDataset
from pellucid.service.http.bodies import read_json, read_upload, table_file
from pellucid.service.http.exchange import exchange
from pellucid.service.http.views import (
    BINARY,
    core,
    json_body,
    needs,
    no_content,
    page_reply,
    reply,
)
from pellucid.service.operations.datasets import preview

api = APIBlueprint("datasets", __name__, abp_tags=[Tag(name="Data sets")])

_STORED: Any = {200: DatasetReply, 201: DatasetReply}
_UPLOAD = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"data": BINARY}, "required": ["data"]}
        },
        "text/csv": {"schema": {"type": "string"}, "example": "age,income\n42,51000\n23,18000\n"},
        "application/octet-stream": {"schema": BINARY},
    },
}


@api.post("/datasets", request_body=_UPLOAD, responses=_STORED)
@needs("manage")
def upload_dataset(query: UploadQuery) -> Response:
    """Upload a data set

    CSV, TSV, Excel, Parquet (or a zip of its parts), JSON records, JSON Lines or .npy. 200 means
    that it was known.
    """
    file = table_file(read_upload("max_dataset_bytes", "data")["data"])
    return _stored(*core().uploads.add_dataset(file, name=query.name, by=exchange().caller.name))


@api.post("/datasets/register", request_body=json_body(DatasetLocation), responses=_STORED)
@needs("manage")
def register_dataset() -> Response:
    """Register a data set from a location

    As an upload, for a file under a prefix that the operator allows.
    """
    asked = read_json(DatasetLocation)
    return _stored(*core().locations.add_dataset(asked, exchange().caller.name))


@api.get("/datasets", responses={200: DatasetPage})
def list_datasets(query: UploadsQuery) -> Response:
    """List the data sets"""
    datasets, total = core().store.datasets.page(query.limit, query.offset, query.name)
    return page_reply(DatasetPage, query, total, datasets=datasets)


@api.get("/datasets/<dataset>", responses={200: DatasetReply})
def read_dataset(path: DatasetPath) -> Response:
    """See a data set's size and columns"""
    return reply(DatasetReply.model_validate(core().store.datasets.get(path.dataset)))


@api.get("/datasets/<dataset>/instances", responses={200: InstancePage})
@needs("explain")
def list_instances(path: DatasetPath, query: InstancesQuery) -> Response:
    """Read rows of a data set as a model's instances

    The columns are matched and the cells are read as for a job. A cell that does not fit is shown
    as typed and listed in `bad_cells`.
    """
    loaded = core().model(query.model)
    return reply(preview(core().store, core().settings, loaded, path.dataset, query))


@api.patch("/datasets/<dataset>", request_body=json_body(Retitling), responses={200: DatasetReply})
@needs("manage")
def retitle_dataset(path: DatasetPath) -> Response:
    """Give a data set a title"""
    dataset = core().store.datasets.retitle(path.dataset, read_json(Retitling).title)
    return reply(DatasetReply.model_validate(dataset))


@api.delete("/datasets/<dataset>", responses={204: None})
@needs("manage")
def delete_dataset(path: DatasetPath) -> Response:
    """Delete a data set

    A name takes with it those of its versions that no other name holds. 409 while a job needs one.
    """
    core().store.datasets.delete(path.dataset)
    return no_content()


def _stored(dataset: StoredDataset, new: bool) -> Response:
    body = DatasetReply.model_validate(dataset)
    return reply(body, 201 if new else 200, f"/datasets/{dataset.id}")
