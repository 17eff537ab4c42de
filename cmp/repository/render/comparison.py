"""Finds what each of several copies of a CRD would lose. This parses whole schemas, so it is parallel and cached."""

import json
from collections.abc import Iterable

from cmp.clients.cache import Store
from cmp.errors import StewardError
from cmp.kube.resource import Resource
from cmp.repository.model import ConflictingCopies, Losses
from cmp.repository.render.context import RenderContext
from cmp.repository.render.pool import Pool
from cmp.review.copies import Loss, what_is_lost


def load_resource(store: Store, digest: str, name: str = "a CRD") -> Resource:
    text = store.get(digest) if digest else None
    if text is None:
        raise StewardError(f"the stored copy of {name} was damaged or removed during the audit; run it again")
    return Resource.from_text(text, name)


def compare_copies(context: RenderContext, groups: Iterable[ConflictingCopies]) -> Losses:
    wanted = sorted({group for group in groups if len(group) > 1})
    results = {group: context.store.get(context.key("losses", list(group))) for group in wanted}
    pending = [group for group in wanted if results[group] is None]
    with Pool(context, context.options.jobs) as pool:
        results.update((pending[index], result) for index, result in pool.each(_compare_group, pending))
    return {
        group: {digest: Loss(tuple(versions), tuple(fields)) for digest, (versions, fields) in json.loads(data).items()}
        for group, data in results.items()
        if data is not None
    }


def _compare_group(context: RenderContext, group: ConflictingCopies) -> bytes | None:
    """The losses as JSON, or None if a copy cannot be read. The conflict is then reported without them."""
    losses = {}
    try:
        copies = {digest: load_resource(context.store, digest) for digest in group}
        for digest, winner in copies.items():
            lost = [what_is_lost(other, winner) for other in copies.values()]
            versions = sorted({version for loss in lost for version in loss.versions})
            losses[digest] = (versions, list(dict.fromkeys(field for loss in lost for field in loss.fields)))
    except StewardError:
        return None
    data = json.dumps(losses).encode()
    context.store.put(context.key("losses", list(group)), data)
    return data
