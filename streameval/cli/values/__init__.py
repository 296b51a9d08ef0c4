"""Cells, which are often text, to the numbers, labels and times that `update` takes.

A cell that cannot be converted becomes NaN or null, so the library alone decides which rows are
invalid, and whether to skip them. A cell with two possible readings is refused.
"""
