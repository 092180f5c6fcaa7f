"""From results to statistics, tables, plots and a page."""
