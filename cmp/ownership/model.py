"""What ownership decides."""

from typing import Literal, NamedTuple

from cmp.documents.document import Document
from cmp.policy.model import OwnerRule

Action = Literal["kept", "stripped", "skipped", "required"]

# How a custom kind comes to be served.
Route = Literal["rendered", "owner", "operator", "definition", "aggregated", "unknown"]


class App(NamedTuple):
    """`instance` is the name that Argo CD tracks by: `namespace_name` for an Application outside its own namespace."""

    name: str = ""
    namespace: str = ""
    instance: str = ""
    suffix: str = ""  # tells apart the sources of one app, each of which is rewritten on its own

    @property
    def identity(self) -> str:
        return self.instance or self.name


class Fate(NamedTuple):
    """What became of a rendered CRD."""

    crd: Document
    action: Action
    rule: OwnerRule | None


class Supply(NamedTuple):
    """Where the kind of some rendered custom resources comes from.

    `name` is the CRD's, where it is written down somewhere. `makers` are the rendered objects that bring the kind
    about: operators, a defining resource, an APIService or the CRD itself.
    """

    group: str
    kind: str
    route: Route
    name: str = ""
    rule: OwnerRule | None = None
    makers: tuple[Document, ...] = ()
    # False when the kind may turn out to be served with no CRD at all, so that waiting for one could never end.
    is_surely_crd: bool = True

    @property
    def label(self) -> str:
        return self.name or f"{self.kind}.{self.group}"
