"""Chunks to Frames."""

from dataclasses import dataclass

import numpy as np

from leakaudit.dataset.column import Column
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.label import Label
from leakaudit.dataset.roles import Roles
from leakaudit.dataset.sides import TRAIN, read_sides
from leakaudit.load.source import Chunk


@dataclass(frozen=True)
class Framer:
    """Reads a chunk and gives each row its number and side."""

    roles: Roles
    input_sides: tuple[int, ...] = (TRAIN,)
    row_sides: np.ndarray | None = None  # from a splitter
    label: Label | None = None
    show_values: bool = False

    def __call__(self, chunk: Chunk) -> Frame:
        table = chunk.read()
        rows = np.arange(chunk.first_row, chunk.first_row + table.num_rows)
        if self.row_sides is not None:
            side = self.row_sides[rows]
        elif self.roles.split and chunk.input == 0:
            side = read_sides(
                Column(self.roles.split, table[self.roles.split]), rows, self.show_values
            )
        else:
            side = np.full(len(rows), self.input_sides[chunk.input], np.int32)
        return Frame(table, rows, side, self.roles, self.label)
