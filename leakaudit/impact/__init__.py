"""The leaky and the honest score: one reference model, on the data as given and as repaired."""

from leakaudit.impact.measure import Measurement, measure
from leakaudit.impact.repair import Repair

__all__ = ["Measurement", "Repair", "measure"]
