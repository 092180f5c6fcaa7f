"""Auto: a climber with a radius for each knob, and scouts that a map of far places guides."""
