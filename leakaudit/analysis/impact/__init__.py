"""The leaky and the honest score: one reference model, on the data as given and as repaired."""

from leakaudit.analysis.impact.measure import MATERIAL_GAIN, Measurement, measure, reference_score
from leakaudit.analysis.impact.repair import Repair

__all__ = ["MATERIAL_GAIN", "Measurement", "Repair", "measure", "reference_score"]
