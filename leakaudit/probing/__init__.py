"""Proof by experiment: run feature code on the data and on altered copies, and compare."""

from leakaudit.probing.run import run_probe
from leakaudit.probing.user_code import UserCodeError, load_function

__all__ = ["UserCodeError", "load_function", "run_probe"]
