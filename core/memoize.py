"""Remembering recent answers, so that pages which ask the same question at once share one computation."""

import functools
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def remembered(most: int) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """Like `lru_cache`, but a second caller waits for the first one's answer."""

    def decorate(compute: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        @functools.lru_cache(most)
        def slot(key: object) -> tuple[threading.RLock, list[Answer]]:
            return threading.RLock(), []

        @functools.wraps(compute)
        def recall(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
            lock, answers = slot((args, tuple(kwargs.items())))
            with lock:
                if not answers:
                    answers.append(compute(*args, **kwargs))
            return answers[0]

        return recall

    return decorate
