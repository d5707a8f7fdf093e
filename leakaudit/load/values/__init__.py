"""What the cells of a column mean: numbers, dates, text or nothing."""
