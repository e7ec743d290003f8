"""Remembering recent answers, so that pages which ask the same question at once share one computation."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_UNANSWERED = object()


@dataclass
class _Slot:
    lock: threading.RLock = field(default_factory=threading.RLock)
    answer: Any = _UNANSWERED


class _RecentAnswers:
    """The last few answers of one function. A second caller waits for the first one's answer."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._slots: OrderedDict[Hashable, _Slot] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        with self._lock:
            slot = self._slots.pop(key, None) or _Slot()
            self._slots[key] = slot
            if len(self._slots) > self._most:
                self._slots.popitem(last=False)
        with slot.lock:
            if slot.answer is _UNANSWERED:
                slot.answer = compute()
        return slot.answer


def remembered(most: int) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """Keeps a function's last answers in its first argument (a study, or a part of one), so that they go with it.

    A short-lived first argument, such as a view, names the object that keeps them as its `cache_owner`.
    """

    def decorate(compute: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        @functools.wraps(compute)
        def recall(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
            owner = getattr(args[0], "cache_owner", args[0])
            caches = vars(owner).setdefault("_caches", {})
            answers = caches.setdefault(compute, _RecentAnswers(most))
            # An owner in its own keys would be a cycle, and outlive its last use.
            question = args[1:] if owner is args[0] else args
            return answers.recall((question, tuple(kwargs.items())), lambda: compute(*args, **kwargs))

        return recall

    return decorate


def remembered_for_process(most: int) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """The same for a function that takes nothing of a study."""

    def decorate(compute: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        answers = _RecentAnswers(most)

        @functools.wraps(compute)
        def recall(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
            return answers.recall((args, tuple(kwargs.items())), lambda: compute(*args, **kwargs))

        return recall

    return decorate
