"""Planted leaks and honest twins. Each module has `cases(rng)`."""
