"""Gathers what the rewrite needs from outside: the policy's files, and the CRD sources that they name."""

from functools import partial
from pathlib import Path

from cmp.documents.document import Document
from cmp.errors import StewardError
from cmp.ownership.model import App
from cmp.policy.layers import FILE_NAME, load_policy
from cmp.policy.model import Policy
from cmp.rewrite.model import Rewrite
from cmp.rewrite.pipeline import rewrite
from cmp.source.rendered import Rendered


def rewrite_rendered(rendered: Rendered, policy_file: Path | None = None, *, offline: bool = False) -> Rewrite:
    steward = rendered.steward
    app = App(rendered.app, rendered.namespace, rendered.instance, steward.suffix)
    if rendered.parts:
        from cmp.rewrite.sources import join, untouched

        each = partial(rewrite_rendered, policy_file=policy_file, offline=offline)
        return join([each(part) if part.plugin else untouched(part.documents, app) for part in rendered.parts])
    policy = load_policy(rendered.directory, rendered.root, explicit=policy_file, inline=steward.policy)
    if steward.require_policy and not policy.has_own_layer:
        raise StewardError(
            f"this app requires a policy, and no {FILE_NAME} with content lies between the repository's root and "
            "its folder. If it has the annotation "
            f"argocd.argoproj.io/manifest-generate-paths, add /{FILE_NAME} to that"
        )
    sourced = _sourced_crds(policy, app, rendered, offline)
    return rewrite(rendered.documents, policy, app, sourced=sourced, only=steward.only, allow_empty=steward.allow_empty)


def _sourced_crds(policy: Policy, app: App, rendered: Rendered, offline: bool) -> list[Document]:
    sources = policy.settings_for(app.identity).crd_sources
    if not sources:
        return []
    from cmp.rewrite.crd_sources import read_crd_source  # few renders need HTTP

    options = {"in_sidecar": rendered.in_sidecar, "offline": offline, "strict": rendered.steward.strict}
    return [crd for source in sources for crd in read_crd_source(source, **options)]
