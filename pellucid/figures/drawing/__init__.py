"""Kinds of chart, drawn with matplotlib's objects alone. They know nothing of the methods."""
