"""Proof by experiment: run feature code on the data and on altered copies, and compare."""

from leakaudit.probing.user_code import UserCodeError, load_function

__all__ = ["UserCodeError", "load_function"]
