"""A split that does not leak: what must stay together, where it goes, and the written table."""
