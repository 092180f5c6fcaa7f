"""What users pass in: checks of arguments, and columns that go by their names."""
