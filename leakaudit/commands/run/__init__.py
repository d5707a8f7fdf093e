"""Audit a program as it is: record what it fits and scores, and judge that once it has ended."""
