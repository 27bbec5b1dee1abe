"""What the service does, without its transport."""
