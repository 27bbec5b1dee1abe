"""What is stored, turned back into the library's networks and rows."""
