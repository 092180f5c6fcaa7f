"""Start an agent afresh, when what it has learnt proves to rest on a wild reward."""

from typing import Any


class Restartable:
    """Keeps the arguments of its constructor, so that it can run that again.

    It goes last among the bases, so that the class keeps the signature of its `__init__`.
    """

    _built_with: tuple[tuple[Any, ...], dict[str, Any]]
    _has_restarted = False

    def __new__(cls, *arguments: Any, **settings: Any) -> Any:
        agent = super().__new__(cls)
        agent._built_with = arguments, settings
        return agent

    def _restart(self, *, keeping: tuple[str, ...]) -> None:
        """Forget all that was learnt, but for these attributes."""
        kept = {name: getattr(self, name) for name in keeping}
        arguments, settings = self._built_with
        type(self).__init__(self, *arguments, **settings)
        vars(self).update(kept)
        self._has_restarted = True
