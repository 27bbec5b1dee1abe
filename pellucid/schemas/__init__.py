"""Every setting, request, reply and stored record of the service."""
