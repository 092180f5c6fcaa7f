"""Arrays: their types, read-only ones, and those that label a partition."""
