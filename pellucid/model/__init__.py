"""A model as the methods see it: its columns, layers and heads, and the program that runs it."""
