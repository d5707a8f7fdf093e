"""One entry for each rule, paired by name with its file in `rules/`.

Each has `check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome`, or raises Skip.
Checks never print, read files or import each other, and leave all policy to the engine.
"""
