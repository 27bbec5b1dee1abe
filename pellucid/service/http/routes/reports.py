"""Reports and figures: of a finished job, and of the methods that answer at once."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

from flask import Response
from flask_openapi import APIBlueprint, Tag
from pydantic import create_model

from pellucid import figures
from pellucid.figures import Format, Plot, Provenance, Report, Source
from pellucid.figures.contents import MOST_ROWS
from pellucid.figures.document import POLICY
from pellucid.methods.analysis import Result
from pellucid.schemas.errors import NotFoundError
from pellucid.schemas.figures import FigureList, FigureQuery, FigureSummary, JobFigurePath
from pellucid.schemas.replies import JobReply
from pellucid.schemas.requests import InstanceSource, JobPath
from pellucid.schemas.stored import Job
from pellucid.service.http.bodies import read_json
from pellucid.service.http.views import BINARY, core, json_body, needs, reply
from pellucid.service.operations.instant import INSTANT, Instant
from pellucid.service.operations.resources import needs_memory
from pellucid.structs import to_json

api = APIBlueprint("reports", __name__, abp_tags=[Tag(name="Reports and figures")])

_TEXT = {"schema": {"type": "string"}}
_HTML = {"content": {"text/html": _TEXT}}
_IMAGE = {"content": {"image/svg+xml": _TEXT, "image/png": {"schema": BINARY}}}
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_BYTES_PER_STORED_BYTE = 8
_IN_REQUEST = "Instances in the request"


@api.get("/jobs/<job_id>/report", responses={200: _HTML})
@needs("explain")
def read_report(path: JobPath) -> Response:
    """Get a job's report

    One HTML file that needs no network. It outlives the job's model and data set. 409 until the
    job has a result.
    """
    results = core().results
    job = results.succeeded(path.job_id)
    ids = {"Model id": job.model_id, "Data set id": job.dataset_id, "Job id": job.job_id}
    data = job.dataset_name or (f"Data set {job.dataset_id[:8]}" if job.dataset_id else _IN_REQUEST)
    provenance = Provenance(
        model=[Source(JobReply.of(job).model_label, job.model_sha256)],
        data=Source(data, job.data_sha256),
        others={title: Source(*source) for title, source in job.others.items()},
        description=results.description(job),
        ids={label: value for label, value in ids.items() if value},
        version=job.version,
        time=datetime.fromtimestamp(job.finished_at or 0, UTC),
    )
    return _html(figures.report_with(_result(job), provenance), f"{job.kind}-{job.job_id}")


@api.get("/jobs/<job_id>/figures", responses={200: FigureList})
@needs("explain")
def list_figures(path: JobPath) -> Response:
    """List a job's findings and figures"""
    contents = figures.contents_of(_result(core().results.succeeded(path.job_id)))
    listed = [
        FigureSummary(name=plot.name, title=plot.title, caption=plot.caption)
        for plot in contents.plots.values()
    ]
    findings, cautions = contents.all_findings, list(contents.cautions)
    return reply(
        FigureList(
            findings=findings, topics=dict(contents.topics), cautions=cautions, figures=listed
        )
    )


@api.get("/jobs/<job_id>/figures/<figure>", responses={200: _IMAGE})
@needs("explain")
def read_figure(path: JobFigurePath, query: FigureQuery) -> Response:
    """Download one of a job's figures"""
    job = core().results.succeeded(path.job_id)
    plots = figures.plots(_result(job))
    if path.figure not in plots:
        message = f"The job has no figure {path.figure[:128]!r}. It has {list(plots)}."
        raise NotFoundError(message, code="figure_not_found")
    return _image(plots[path.figure], query.format, job.kind)


def _add_instant_routes(method: Instant) -> None:
    names: Any = Literal[method.figures]
    path_type = create_model(f"{method.name.title()}FigurePath", figure=names)

    @api.post(
        f"/explain/{method.name}/figures/<figure>",
        endpoint=f"draw_{method.name}",
        operation_id=f"draw_{method.name}",
        request_body=json_body(method.figure_request_type),
        responses={200: _IMAGE},
    )
    @needs("explain")
    def draw(path: path_type, query: FigureQuery) -> Response:
        """Draw the explanation of one instance"""
        asked, name = read_json(method.figure_request_type), dict(path)["figure"]
        result = method.draw(core(), core().model(asked.model), [asked.instance], asked)
        choices = asked.model_dump(include=set(method.figure_type.model_fields))
        return _image(figures.plot(result, name, **choices), query.format, method.name)

    @api.post(
        f"/explain/{method.name}/report",
        endpoint=f"report_{method.name}",
        operation_id=f"report_{method.name}",
        request_body=json_body(method.request_type),
        responses={200: _HTML},
    )
    @needs("explain")
    def report() -> Response:
        """Get a report on instances at once

        It covers the first ten.
        """
        asked = read_json(method.request_type)
        loaded = core().model(asked.model)
        result = method.draw(core(), loaded, asked.rows[:MOST_ROWS], asked)
        model = loaded.model
        provenance = Provenance(
            model=[Source(core().models.label(loaded), model.sha256)],
            data=Source.of(_taken_from(asked.origin), to_json(asked.rows)),
            rows=len(asked.rows),
            description=model.description,
            ids={"Model id": model.id},
        )
        return _html(figures.report_with(result, provenance), method.name)


for _method in INSTANT:
    _add_instant_routes(_method)


def _taken_from(origin: InstanceSource | None) -> str:
    if origin is None:
        return _IN_REQUEST
    label = core().store.datasets.get(origin.dataset).label
    return f"Row {origin.row:,} of {label}{', edited' if origin.edited else ''}"


def _result(job: Job) -> Result:
    needs_memory(_BYTES_PER_STORED_BYTE * core().results.drawn(job).text_bytes)
    return _parse(job.job_id)


@lru_cache(maxsize=1)
def _parse(job_id: str) -> Result:
    """For a wide network this takes longer than drawing, and a job's figures come in a run."""
    return core().results.result(core().results.succeeded(job_id))


def _html(report: Report, stem: str) -> Response:
    return _file(report.html.encode(), "text/html", f"{stem}.html")


def _image(plot: Plot, format_: Format, kind: str) -> Response:
    return _file(plot.to_bytes(format_), _MEDIA_TYPES[format_], f"{kind}-{plot.name}.{format_}")


def _file(content: bytes, media_type: str, name: str) -> Response:
    response = Response(content, mimetype=media_type)
    response.headers.set("Content-Disposition", "inline", filename=name)
    response.headers["Content-Security-Policy"] = POLICY
    return response
