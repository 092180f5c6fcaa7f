"""The zoom agents' tuned constants. Each comment says what a higher value gains and costs."""
