"""Meets demands by moving their providers, with all that those need, ahead within the wave that the author wrote."""

from collections.abc import Iterable, Mapping, Sequence

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.findings import Finding
from cmp.order import rules
from cmp.order.admission import CONFIGURATIONS
from cmp.order.demands import AMBIENT
from cmp.order.gate import Gate
from cmp.order.graph import Graph
from cmp.order.model import Demand, Need
from cmp.order.needs import Needs
from cmp.order.scene import Scene, in_sync_phase, waits_for_others
from cmp.order.waves import Level

# None stands for the rest of the render.
Node = Document | Gate | None


class Layout:
    def __init__(self, scene: Scene, needs: Needs, movable: Iterable[Document], stages: Mapping[Document, str]) -> None:
        self._scene, self._needs, self._stages = scene, needs, stages
        self._written: dict[Document | Gate, int] = {document: argo.wave(document) for document in movable}
        self._graph: Graph[Node] = Graph()
        self._expanded: set[Document] = set()
        self._clients: set[Document] = set()
        self.reasons: dict[Document, str] = {}
        self.providers: set[Document] = set()
        self.findings: list[Finding] = []

    def meet(self, demand: Demand) -> Demand | None:
        """Returns the demand as far as waves meet it, or nothing where they cannot."""
        providers = [each for each in demand.providers if each in self._written]
        latest = max((self._written[each] for each in providers), default=None)
        clients = []
        for client in demand.clients:
            is_too_early = "PreSync" in argo.phases(client) and not argo.is_hook(demand.providers[0])
            if is_too_early or (latest is not None and self._written.get(client, latest) < latest):
                self._conflict(demand, client)
            elif in_sync_phase(client) or (demand.supply and argo.phases(client) == {"PostSync"}):
                clients.append(client)
        pairs = [(p, c) for p in providers for c in clients if self._written[p] == self._written.get(c)]
        moving = list(dict.fromkeys(provider for provider, _ in pairs))
        if obstacle := self._obstacle(moving, is_cautious=demand.supply is None):
            message = (
                f"It {demand.role}, but stays where it is: {obstacle}. Give the Application a retry policy, or move "
                "the objects that need it to an app that syncs later."
            )
            self.findings.append(rules.CANNOT_MOVE.finding(str(demand.providers[0].key), message))
            return None
        for provider, client in pairs:
            # Within a wave, a built-in kind is applied before any webhook is registered, so it can do without.
            if client.group_kind in self._scene.supplies or client.kind in CONFIGURATIONS:
                self._graph.add(provider, client, is_strict=True)
            else:
                self._graph.prefer(provider, client)
            self._clients.add(client)
        for provider in moving:
            self._pull(
                provider, demand.role if provider is demand.providers[0] else f"is needed before {clients[0].key}"
            )
        if not clients or not providers:
            return None
        self.providers.update(providers)
        return demand._replace(providers=tuple(providers), clients=tuple(clients))

    def add_gate(self, gate: Gate, demands: Sequence[Demand]) -> None:
        waves = [self._written[client] for demand in demands for client in demand.clients if client in self._written]
        # For PostSync resources alone, the gate joins the last wave, which is awaited already.
        wave = self._written[gate] = min(waves) if waves else max(self._written.values())
        for demand in demands if waves else ():
            for provider in demand.providers:
                if self._written[provider] == wave:
                    self._graph.add(provider, gate, is_strict=True)
                    self._pull(provider, demand.role)
            for client in demand.clients:
                if self._written.get(client) == wave:
                    self._graph.add(gate, client, is_strict=True)
        for need in self._needs.pod_network if waves and gate.operator is None else ():
            if self._can_follow(need, wave):
                self._graph.add(need.document, gate, is_strict=False)
                self._pull(need.document, need.role)

    def bootstrap(self, document: Document) -> None:
        """A declared object that has a wave of its own is where its author wants it."""
        if document not in self._written:
            return
        if argo.written_wave(document) is None:
            if obstacle := self._obstacle([document], is_cautious=False):
                message = (
                    f"It is declared as bootstrap, but stays where it is: {obstacle}. Remove one of the overrides."
                )
                self.findings.append(rules.CANNOT_MOVE.finding(str(document.key), message))
                return
            self._graph.add(document, None, is_strict=True)
            self._pull(document, "is declared as bootstrap")
        self.providers.add(document)

    def levels(self) -> dict[Document | Gate, Level]:
        depths = self._graph.depths()
        first: dict[int, tuple[int, str]] = {}
        for workload in self._scene.inventory.workloads:
            if (depth := depths.get(workload, 0)) > first.get(self._written.get(workload, 0), (0,))[0]:
                first[self._written[workload]] = depth, f"may be read by {workload.key}"
        for node, wave in self._written.items():
            if wave in first and isinstance(node, Document) and self._is_ambient(node):
                depth, reason = first[wave]
                depths[node] = max(depth, depths.get(node, 0))
                self.reasons.setdefault(node, reason)
        return {node: Level(wave, depths.get(node, 0)) for node, wave in self._written.items()}

    def _is_ambient(self, document: Document) -> bool:
        if document.group_kind not in AMBIENT or document in self._clients or document in self._needs.converted:
            return False
        return not waits_for_others(document) and self._stages.get(document) != "main"

    def _pull(self, root: Document, role: str) -> None:
        self.reasons.setdefault(root, role)
        pending = [root]
        while pending:
            document = pending.pop()
            if document in self._expanded:
                continue
            self._expanded.add(document)
            for need in self._needs.of(document):
                if self._can_follow(need, self._written[document]):
                    self._graph.add(need.document, document, need.is_strict)
                    self.reasons.setdefault(need.document, need.role)
                    pending.append(need.document)

    def _can_follow(self, need: Need, wave: int) -> bool:
        """What is in an earlier wave or phase is there already; what is in a later one is the author's choice."""
        return (
            self._written.get(need.document) == wave and not need.obstacle and self._stages.get(need.document) != "main"
        )

    def _obstacle(self, roots: Sequence[Document], is_cautious: bool) -> str:
        """Without its CRD a sync is sure to fail, so only the user's own word stops an installer from moving."""
        reached, seen = list(roots), set(roots)
        for document in reached:
            if self._stages.get(document) == "main":
                return f"{document.key} is held in the main stage"
            for need in self._needs.of(document):
                if self._written.get(need.document) != self._written[document]:
                    continue
                if need.obstacle and is_cautious:
                    return need.obstacle
                if not need.obstacle and need.document not in seen:
                    seen.add(need.document)
                    reached.append(need.document)
        return ""

    def _conflict(self, demand: Demand, client: Document) -> None:
        """An object that comes before a webhook's configuration never meets the webhook."""
        if demand.supply:
            message = (
                f"Its wave or hook puts it ahead of {demand.providers[0].key}, which {demand.role}, so a first sync "
                "fails. The written order is kept; change it with a patch in the policy."
            )
            self.findings.append(rules.AUTHOR_ORDER_CONFLICT.finding(str(client.key), message))
