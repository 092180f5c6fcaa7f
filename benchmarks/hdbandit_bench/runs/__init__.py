"""Many episodes: suites, workers, provenance and the store."""
