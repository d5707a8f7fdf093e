"""The fix for either way of oversampling."""

RESAMPLE_AFTER_SPLIT = (
    "Split first and oversample only the training rows, for example inside an imblearn Pipeline, "
    "or use class_weight instead."
)
