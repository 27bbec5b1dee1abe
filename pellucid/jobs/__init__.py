"""The life of a job: its kinds, its queue, and what makes sure that it ends."""
