"""The explanation methods. They see only a `Network` and arrays."""
