"""Asking a cluster, when the answer may be withheld.

A question that the server refuses gives an Unknown, which is neither empty nor false, so the type checker makes every
caller decide what to say about it. A server that is gone altogether still raises: no later question would fare better.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from cmp.clients.cluster import CONNECTIONS, ClusterError, UnreachableError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many are done, and how many there are."""


@dataclass(frozen=True)
class Unknown:
    reason: str


def ask(question: Callable[[], Answer]) -> Answer | Unknown:
    try:
        return question()
    except UnreachableError:
        raise
    except ClusterError as error:
        return Unknown(reason_of(error))


def ask_each(
    what: str, items: Sequence[Item], question: Callable[[Item], Answer], progress: Progress
) -> list[Answer | Unknown]:
    """One answer for each item, in order, with a few questions in flight at a time."""
    answers: list[Answer | Unknown] = []
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        for answer in pool.map(lambda item: ask(lambda: question(item)), items):
            answers.append(answer)
            progress(what, len(answers), len(items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return answers


def is_denied(error: ClusterError) -> bool:
    """Whether RBAC refused the account. An admission check that refuses an object uses the same status."""
    return error.status == 403 and '" cannot ' in str(error)


def reason_of(error: ClusterError) -> str:
    if is_denied(error):
        return "forbidden: this account cannot " + str(error).partition('" cannot ')[2]
    return str(error)
