"""Models, data sets, jobs and results, over Redis or SQLite."""
