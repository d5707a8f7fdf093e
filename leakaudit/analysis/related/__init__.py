"""What the rules about related rows share: copies, synthetic rows and hidden groups."""
