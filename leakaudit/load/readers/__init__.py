"""Each kind of input as chunks of raw cells, before any type is inferred."""
