"""The suites behind the manual's figures, their stored results, and what turns those into pages."""
