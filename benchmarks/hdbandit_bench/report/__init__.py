"""From results to a page: `tasks` → `ranking` → statistics → `tables` and `plots` → `folder`."""
