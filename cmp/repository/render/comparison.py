"""What each of several copies of a CRD would lose. This parses whole schemas, so it is spread out and remembered."""

import json
from collections.abc import Iterable

from cmp.errors import StewardError
from cmp.kube.resource import Resource
from cmp.repository.model import ConflictingCopies, Losses
from cmp.repository.render.context import RenderContext
from cmp.repository.render.pool import Pool
from cmp.repository.render.store import Store
from cmp.review.losses import Loss, what_is_lost


def load_document(store: Store, digest: str, name: str = "a CRD") -> Resource:
    text = store.get(digest) if digest else None
    if text is None:
        raise StewardError(f"the stored copy of {name} was damaged or removed during the audit; run it again")
    return Resource.from_text(text, name)


def compare(site: RenderContext, groups: Iterable[ConflictingCopies]) -> Losses:
    wanted = sorted({group for group in groups if len(group) > 1})
    results = {group: site.store.get(site.name("losses", list(group))) for group in wanted}
    pending = [group for group in wanted if results[group] is None]
    with Pool(site, site.options.jobs) as pool:
        results.update((pending[index], result) for index, result in pool.each(_compare_copies, pending))
    return {
        group: {digest: Loss(tuple(versions), tuple(fields)) for digest, (versions, fields) in json.loads(data).items()}
        for group, data in results.items()
        if data is not None
    }


def _compare_copies(site: RenderContext, group: ConflictingCopies) -> bytes | None:
    """None when a copy cannot be read. The conflict is then reported without its losses."""
    losses = {}
    try:
        copies = {digest: load_document(site.store, digest) for digest in group}
        for digest, winner in copies.items():
            lost = [what_is_lost(other, winner) for other in copies.values()]
            versions = sorted({version for loss in lost for version in loss.versions})
            losses[digest] = (versions, list(dict.fromkeys(field for loss in lost for field in loss.fields)))
    except StewardError:
        return None
    data = json.dumps(losses).encode()
    site.store.put(site.name("losses", list(group)), data)
    return data
