"""What ordering works with, and what it decides."""

from typing import Literal, NamedTuple

from cmp.documents.document import Document
from cmp.ownership.model import Supply

Stage = Literal["crds", "bootstrap", "gate", "main"]


class Demand(NamedTuple):
    """`clients` cannot be applied until `providers` are healthy. Only a demand ever adds a wave.

    `role` completes "it ...". A demand with no `supply` comes from a webhook. The app may well have synced without
    it being met, so it is dropped at the first doubt.
    """

    providers: tuple[Document, ...]
    clients: tuple[Document, ...]
    role: str
    supply: Supply | None = None
    # Why the first request may fail although the providers are healthy.
    race: str = ""


class Need(NamedTuple):
    """An object that must come no later than the one that needs it, or earlier if `is_strict`. `role` is as above."""

    document: Document
    role: str
    is_strict: bool = False
    # Why the object cannot safely move, which holds back whatever needs it.
    obstacle: str = ""


class Placement(NamedTuple):
    document: Document
    stage: Stage
    wave: int
    reason: str = ""
