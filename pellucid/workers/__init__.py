"""The Celery app and its one task, with the logs and traces that follow a job there."""
