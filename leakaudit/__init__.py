"""Audit tabular machine-learning data for leakage."""

__version__ = "0.1.0"
