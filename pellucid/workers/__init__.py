"""The Celery worker, and the running of a step."""
