"""What a program fits and scores, noted down while it runs. Nothing is judged here."""
