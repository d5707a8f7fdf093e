"""Proof by experiment: run feature code on the data and on altered copies, and compare."""

from leakaudit.commands.probe.run import run_probe
from leakaudit.commands.probe.user_code import UserCodeError, load_function

__all__ = ["UserCodeError", "load_function", "run_probe"]
