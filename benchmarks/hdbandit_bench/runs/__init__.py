"""Many episodes: `suite` → `expand` → `missing` → `workers` → `store`, as `runner` calls them."""
