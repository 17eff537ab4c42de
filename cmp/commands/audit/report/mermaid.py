"""A graph of which apps need which.

A node for each app and an edge for each need is unreadable past twenty apps. So only providers get a node of their own,
and the apps that merely use a provider share one box beside it. The picture then grows with the number of providers.
"""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cmp.output.escape import mermaid_label
from cmp.output.wording import counted, listing
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.needs import Need

_NAMES_IN_A_BOX = 12
_BOX_WIDTH = 44
_CONFLICT_STYLE = "classDef conflict stroke:#cf222e,stroke-width:3px"
# Mermaid wraps labels at 200 pixels unless told otherwise.
_HEADER = ['%%{init: {"flowchart": {"wrappingWidth": 420, "nodeSpacing": 16}}}%%', "flowchart LR"]


def graph(table: ClusterCrds, needs: Sequence[Need]) -> str:
    """The graph in Mermaid's syntax, or "" when no app depends on another."""
    provided: dict[str, list[OwnershipEntry]] = {}
    consumers: dict[str, set[str]] = {}
    conflicts: set[tuple[str, str]] = set()
    for entry in table.crds:
        apps = [app.name for app in table.providers(entry)]
        outside = [table.owner(entry)] if entry.is_external else []
        first, *others = [*outside, *apps] or ["(missing)"]
        for name in (first, *others):
            provided.setdefault(name, []).append(entry)
        consumers.setdefault(first, set()).update({app.name for app in entry.consumers} - {first, *others})
        if len(entry.shippers) > 1:
            conflicts.update(pairwise(apps[:3]))
    services: dict[str, set[str]] = {}
    for need in needs:
        consumers.setdefault(need.provider.name, set()).add(need.consumer.name)
        types = {
            "namespace" if link.needed.requirement.is_namespace else link.needed.requirement.type for link in need.links
        }
        services.setdefault(need.provider.name, set()).update(types - {"kind", "app"})
    contested = {name for pair in conflicts for name in pair}
    drawn = sorted({name for name, apps in consumers.items() if apps} | contested)
    if not drawn:
        return ""
    ids = {name: f"o{number}" for number, name in enumerate(drawn)}
    offered = {name: [*_crds(provided.get(name, ())), *sorted(services.get(name, ()))] for name in drawn}
    lines = [line for name in drawn for line in _provider_node(name, offered[name], consumers.get(name, set()), ids)]
    lines += [f"{ids[one]} -. conflict .- {ids[other]}" for one, other in sorted(conflicts)]
    if troubled := [ids[name] for name in drawn if name in contested or name == "(missing)"]:
        lines += [_CONFLICT_STYLE, f"class {','.join(troubled)} conflict"]
    return "\n".join([*_HEADER, *(f"  {line}" for line in lines)]) + "\n"


def _crds(entries: Sequence[OwnershipEntry]) -> list[str]:
    groups = listing(sorted({entry.group for entry in entries}), 1)
    return [f"{counted(len(entries), 'CRD')} in {groups}"] if entries else []


def _provider_node(name: str, offered: Sequence[str], consumers: set[str], ids: dict[str, str]) -> Iterator[str]:
    title = f"<b>{mermaid_label(name)[1:-1]}</b>"
    yield f'{ids[name]}["{title}<br/>{_label(offered)}"]'
    yield from (f"{ids[name]} --> {ids[other]}" for other in sorted(consumers) if other in ids)
    if leaves := sorted(consumers - ids.keys()):
        text = listing(leaves, _NAMES_IN_A_BOX)
        lines = textwrap.wrap(text, _BOX_WIDTH, break_long_words=False, break_on_hyphens=False)
        yield f'{ids[name]} --> {ids[name]}c("{_label(lines)}")'


def _label(lines: Sequence[str]) -> str:
    return "<br/>".join(mermaid_label(line)[1:-1] for line in lines)
