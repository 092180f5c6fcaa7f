"""What speed.py measures. Each module lists its groups of figures in GROUPS."""
