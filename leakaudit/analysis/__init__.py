"""What rules share: candidates, related rows, fills, and the reference model."""
