"""One blueprint a file. A route only translates HTTP."""

from pellucid.service.http.routes import (
    datasets,
    explain,
    instances,
    jobs,
    locations,
    models,
    monitoring,
    reports,
    ui,
)

BLUEPRINTS = [
    file.api
    for file in (models, datasets, instances, locations, explain, jobs, reports, monitoring, ui)
]
