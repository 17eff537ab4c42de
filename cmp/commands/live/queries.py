"""Asks a cluster questions that it may refuse to answer.

A refusal gives an `Unknown`, which is neither empty nor false, so the type checker makes every caller decide what to
say about it. A server that cannot be reached still raises, as every later question would fail too.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from cmp.clients.cluster import CONNECTIONS, ClusterError, UnreachableError
from cmp.findings import Problem, rule
from cmp.output.progress import Progress

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Unknown:
    reason: str


@rule(
    "live-unknown",
    "warning",
    "Something could not be read from the cluster, so nothing is claimed about it. Grant the access that the message "
    "names, or use another account.",
)
def live_unknown(subject: str, reason: str) -> Iterator[Problem]:
    yield Problem(subject, reason)


def ask(question: Callable[[], R]) -> R | Unknown:
    """Call `question`, and turn the server's refusal into an `Unknown`."""
    try:
        return question()
    except UnreachableError:
        raise
    except ClusterError as error:
        return Unknown(reason_of(error))


def ask_each(step: str, items: Sequence[T], question: Callable[[T], R], progress: Progress) -> list[R | Unknown]:
    """Ask about each item, a few at a time. The answers are in the order of the items."""
    answers: list[R | Unknown] = []
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        for answer in pool.map(lambda item: ask(lambda: question(item)), items):
            answers.append(answer)
            progress(step, len(answers), len(items))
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
