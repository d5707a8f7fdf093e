"""How far storage can have moved a number, relative to its size."""

import numpy as np

SINGLE_PRECISION = float(np.finfo(np.float32).eps)
SIX_DIGITS = 5e-6  # printed with %g, or computed over several steps in single precision
