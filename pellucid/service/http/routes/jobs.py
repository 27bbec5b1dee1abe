"""/jobs"""

from flask import Response
from flask_openapi import APIBlueprint, Tag

from pellucid.jobs.kinds import KINDS, kind_named
from pellucid.schemas.replies import JobPage, JobReply
from pellucid.schemas.requests import JobPath, JobsQuery, ResultQuery, RowsQuery
from pellucid.service.http.views import (
    BINARY,
    JSON,
    core,
    json_content,
    needs,
    no_content,
    page_reply,
    reply,
)

api = APIBlueprint("jobs", __name__, abp_tags=[Tag(name="Jobs")])

_PARQUET = "application/vnd.apache.parquet"
_RESULT = json_content(*(kind.result_type for kind in KINDS))
_ROWS = {"content": {_PARQUET: {"schema": BINARY}, "text/csv": {"schema": {"type": "string"}}}}


@api.get("/jobs", responses={200: JobPage})
@needs("explain")
def list_jobs(query: JobsQuery) -> Response:
    """List the jobs"""
    if query.kind is not None:
        kind_named(query.kind)
    jobs, total = core().jobs.page(query.limit, query.offset, query.status, query.kind, query.name)
    return page_reply(JobPage, query, total, jobs=list(map(JobReply.of, jobs)))


@api.get("/jobs/<job_id>", responses={200: JobReply})
@needs("explain")
def read_job(path: JobPath) -> Response:
    """See a job's status and progress"""
    return reply(JobReply.of(core().jobs.get(path.job_id)))


@api.get("/jobs/<job_id>/result", responses={200: _RESULT})
@needs("explain")
def read_result(path: JobPath, query: ResultQuery) -> Response:
    """Get a job's result

    409 until it exists.
    """
    results = core().results
    include = [name.strip() for name in query.include.split(",") if name.strip()]
    return Response(results.json(results.succeeded(path.job_id), include), 200, JSON)


@api.get("/jobs/<job_id>/rows", responses={200: _ROWS})
@needs("explain")
def read_rows(path: JobPath, query: RowsQuery) -> Response:
    """Download a job's table of rows

    For the kinds of job that give a line for each row.
    """
    results = core().results
    job = results.succeeded(path.job_id)
    pieces, size = results.rows(job, query.format)
    response = Response(pieces, mimetype=_PARQUET if query.format == "parquet" else "text/csv")
    if size is not None:
        response.content_length = size
    name = f"{job.kind}-{job.job_id}.{query.format}"
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


@api.post("/jobs/<job_id>/cancel", responses={200: JobReply})
@needs("explain")
def cancel_job(path: JobPath) -> Response:
    """Cancel a job

    One that has ended stays as it is.
    """
    return reply(JobReply.of(core().jobs.cancel(path.job_id)))


@api.delete("/jobs/<job_id>", responses={204: None})
@needs("manage")
def delete_job(path: JobPath) -> Response:
    """Delete a job and its result

    One that has not ended is cancelled.
    """
    core().jobs.delete(path.job_id)
    return no_content()
