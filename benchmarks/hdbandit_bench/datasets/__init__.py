"""Many labelled episodes of one agent, for training a model that learns in context.

`collection` checks a request, and has `blocks` play it on the benchmark's workers. `episodes` holds
the result and writes it as a file, and `minari_sets` as a Minari data set.
"""
