"""The HTTP service: thin routes over a core that knows no transport."""
