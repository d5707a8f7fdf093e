"""Frozen result types, the catalog of rules, and the metrics. Free of numeric libraries."""
