import sys

# Stable-Baselines3 would take the folder tests/gym for OpenAI Gym, and ask it for its version.
sys.modules["gym"] = None
