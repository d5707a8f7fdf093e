"""What the record of a run shows, decided from the rows that were scored."""
