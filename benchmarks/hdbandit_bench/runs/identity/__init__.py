"""What a run depends on, and whether a stored one still counts."""
