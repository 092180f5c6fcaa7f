"""`Auto`'s search on a cube or a ball: Thompson sampling on one model, checked by duels.

Begin with `search.py`, which ties the parts together. The model is in `models/concave/`.

| Module | Its job |
|---|---|
| `layout` | How the search sees a setting |
| `history` | The rows that it keeps |
| `scores` | From rewards and failures to what the model fits |
| `fitting` | From the history to a fitted model |
| `belief` | Keeps that model up with the rows, and knows its peak |
| `proposals`, `far_probes` | What to play, by that model |
| `importance` | Which knobs matter, by that model |
| `duels` | What to recommend, and the evidence for it |
| `repeats`, `replays` | Whether there is noise at all, and the advice if there is none |
| `statistics` | Means and intervals |
| `one_thread` | Keeps BLAS from spreading small jobs |
| `constants` | The numbers that were tuned |
"""
