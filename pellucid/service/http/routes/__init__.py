"""One blueprint a file. A route only translates HTTP."""

from pellucid.service.http.routes import datasets, explain, jobs, models, monitoring, reports, ui

BLUEPRINTS = [file.api for file in (models, datasets, explain, jobs, reports, monitoring, ui)]
