"""Rows of a stored data set, ready to be edited and explained."""

from flask import Response
from flask_openapi import APIBlueprint

from pellucid.schemas.figures import InstancePage, InstancesQuery
from pellucid.schemas.requests import DatasetPath
from pellucid.service.http.routes import datasets
from pellucid.service.http.views import core, needs, reply
from pellucid.service.operations.datasets import preview

api = APIBlueprint("instances", __name__, abp_tags=datasets.api.abp_tags)


@api.get("/datasets/<dataset>/instances", responses={200: InstancePage})
@needs("explain")
def list_instances(path: DatasetPath, query: InstancesQuery) -> Response:
    """Read rows of a data set as a model's instances

    The columns are matched and the cells are read as for a job. A cell that does not fit is shown
    as typed and listed in `bad_cells`.
    """
    loaded = core().model(query.model)
    return reply(preview(core().store, core().settings, loaded, path.dataset, query))
