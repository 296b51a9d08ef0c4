"""Suites and wrappers: accumulators made of other accumulators."""
