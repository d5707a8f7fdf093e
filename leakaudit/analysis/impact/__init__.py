"""The leaky and the honest score: one reference model, on the data as given and as repaired."""

from leakaudit.analysis.impact.measure import Measurement, measure, reference_score
from leakaudit.analysis.impact.repair import Repair

__all__ = ["Measurement", "Repair", "measure", "reference_score"]
