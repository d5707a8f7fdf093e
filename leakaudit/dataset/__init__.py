"""Roles, sides, samples, and one profile of each column."""

from leakaudit.dataset.column import Column
from leakaudit.dataset.dataset import Dataset
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.profile import ColumnProfile
from leakaudit.dataset.related import RelatedRows
from leakaudit.dataset.sides import Pair

__all__ = ["Column", "ColumnProfile", "Dataset", "Frame", "Pair", "RelatedRows"]
