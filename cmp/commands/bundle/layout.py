"""The files of a bundle.

Every object goes into `crds/`. Helm copies that folder as it is, so a `{{` in a description is safe, and never deletes
what it installed from there. The same folder is what `kubectl apply` takes, so there is one copy of each file.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from cmp.commands.bundle import record
from cmp.commands.bundle.record import Record, Settings
from cmp.kube.resource import ResourceKey
from cmp.output.escape import markdown_code, markdown_text
from cmp.output.markdown import markdown_table
from cmp.repository.model import CRD_KIND
from cmp.yamltext.emitter import block_scalar, dump

CHART = "Chart.yaml"
POLICY = "policy.yaml"
README = "README.md"

LONGEST_STEM = 200

_GENERATED = "Written by `cmp bundle`. Change the sources and build it again; do not edit."


def file_for(key: ResourceKey) -> str:
    """A name that is not safe as a file's is shortened, and told apart by a hash."""
    wanted = key.name if key.kind == CRD_KIND else f"{key.kind.lower()}_{key.name}"
    stem = re.sub(r"[^a-z0-9._-]+", "-", wanted.lower()).lstrip("._-")[:LONGEST_STEM]
    if stem != wanted or not stem:
        stem = f"{stem}-{hashlib.sha256(wanted.encode()).hexdigest()[:8]}".lstrip("-")
    return f"{record.OBJECTS}/{stem}.yaml"


def apply_command(settings: Settings, directory: str) -> list[str]:
    flags = ["--server-side", "--force-conflicts", f"--field-manager={settings.name}"]
    return ["kubectl", "apply", *flags, "-f", directory]


def owner_rule(settings: Settings, crds: Sequence[str], indent: str) -> list[str]:
    """The policy rule that gives these CRDs to the bundle, as the lines of one list item."""
    lines = ["- crds:", *(f"    - {block_scalar(name)}" for name in crds)]
    if settings.apps:
        lines += ["  app:", *(f"    - {block_scalar(app)}" for app in settings.apps)]
    else:
        lines.append(f"  external: {block_scalar(settings.name)}")
    return [indent + line for line in lines]


def supporting_files(bundle: Record, webhooks: Mapping[str, str]) -> dict[str, bytes]:
    """All but the objects. `webhooks` says where each CRD that has a conversion webhook finds it."""
    return {
        CHART: _chart(bundle.settings),
        POLICY: _policy(bundle).encode(),
        README: _readme(bundle, webhooks).encode(),
        record.FILE: json.dumps(bundle.to_json(), indent=2).encode() + b"\n",
    }


def _chart(settings: Settings) -> bytes:
    chart = {
        "apiVersion": "v2",
        "name": settings.name,
        "description": "The CRDs that are applied before everything else",
        "type": "application",
        "version": settings.version,
    }
    return f"# {_GENERATED}\n".encode() + dump(chart)


def _policy(bundle: Record) -> str:
    crds = [entry.name for entry in bundle.entries if entry.kind == CRD_KIND]
    lines = [
        f"# {_GENERATED}",
        "# This makes the bundle the only owner of its CRDs. `cmp bundle --update-policy` merges it into .cmp.yaml.",
        "version: 1",
        "strip: skip",
        "owners:",
        *owner_rule(bundle.settings, crds, "  "),
    ]
    return "\n".join(lines) + "\n"


def _readme(bundle: Record, webhooks: Mapping[str, str]) -> str:
    settings = bundle.settings
    rows = [
        (
            markdown_code(entry.file, in_table=True),
            markdown_text(str(entry.source)),
            markdown_text(webhooks.get(entry.name, "")),
        )
        for entry in bundle.entries
    ]
    parts = [
        f"# {settings.name}",
        _GENERATED,
        "Apply it before everything else:",
        f"```sh\n{' '.join(apply_command(settings, record.OBJECTS))}\n```",
        "Only ever move forward: applying an older bundle removes fields from the schemas, and then from the objects.",
        markdown_table(("File", "Source", "Conversion webhook"), rows).rstrip("\n"),
    ]
    return "\n\n".join(parts) + "\n"
