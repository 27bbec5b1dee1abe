"""Pellucid's own REST API, and what every route needs of HTTP."""
