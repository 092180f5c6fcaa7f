"""What speed.py and regret.py measure. Each module lists its groups in SPEED or REGRET."""
