"""The base classes of the linear agents.

`LinearAgent` takes any action of the set, learns from logs, and steers around failures.
`GramAgent` is a `LinearAgent` for one user that keeps the Gram matrix, and so bounds its error.
"""
