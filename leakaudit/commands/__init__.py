"""What `init`, `split` and `probe` do beyond an audit."""
