"""What speed.py measures. Each module lists its groups in SPEED."""
