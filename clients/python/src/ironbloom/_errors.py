"""The package's exceptions. `except redis.RedisError` catches them all."""

from collections.abc import Sequence

from redis import RedisError


class ModuleMissingError(RedisError):
    """The server has not loaded Ironbloom."""


class MismatchError(RedisError):
    """The filter exists with another shard count or another window."""


class AddError(RedisError):
    """Some items got no answer, because a shard cannot grow or its server is out of memory.

    `answers` is what `add_many` would have returned, with None for those items. The others are in
    the filter, and would read as seen if they were sent again.
    """

    def __init__(self, message: str, answers: Sequence[bool | None] = ()) -> None:
        super().__init__(message)
        self.answers = list(answers)
