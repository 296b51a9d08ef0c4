"""Accumulators, and the formulas that read their summaries."""
