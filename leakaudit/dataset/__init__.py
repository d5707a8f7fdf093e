"""Roles, sides, and what the rules share: codes, hashes, summaries and samples."""

from leakaudit.dataset.column import Column
from leakaudit.dataset.dataset import Dataset
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.links import Links
from leakaudit.dataset.sides import Pair

__all__ = ["Column", "Dataset", "Frame", "Links", "Pair"]
