"""What a run depends on, and whether a stored one still counts.

- `code` gathers all that an environment, an agent or a diagnostic depends on. It hashes live
  objects with `fingerprint`, a user's modules with `user_code` and `session`, and data with
  `data_files`.
- `opened_files` watches which data a user's code reads by itself during a run.
- `staleness` has the rule that tells whether a stored run still counts.
- `inventory` applies that rule to a results folder.
"""
