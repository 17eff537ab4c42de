"""What `cmp migrate-storage` prints."""

from collections.abc import Iterator, Sequence
from typing import Any

from cmp.commands.live.storage.run import Migration
from cmp.findings import SCHEMA_VERSION
from cmp.output.text import findings_text
from cmp.output.wording import counted, listing


def migrations_text(migrations: Sequence[Migration], cluster: str) -> str:
    lines = [f"On {cluster}:", *(line for migration in migrations for line in _lines(migration))]
    if any(migration.state == "planned" for migration in migrations):
        lines += ["", "Nothing was written. Add --apply to do this."]
    findings = [finding for migration in migrations for finding in migration.findings]
    return "\n".join(lines) + "\n" + ("\n" + findings_text(findings) if findings else "")


def migrations_json(migrations: Sequence[Migration]) -> dict[str, Any]:
    crds = [
        {
            "name": migration.crd,
            "state": migration.state,
            "version": migration.version,
            "storedVersionsBefore": migration.stored,
            "objects": migration.objects,
            "rewritten": migration.rewritten,
            "backup": str(migration.backup.path) if migration.backup else None,
        }
        for migration in migrations
    ]
    findings = [finding.to_json() for migration in migrations for finding in migration.findings]
    return {"schemaVersion": SCHEMA_VERSION, "crds": crds, "findings": findings}


def _lines(migration: Migration) -> Iterator[str]:
    version, old = migration.version, listing(name for name in migration.stored if name != migration.version)
    objects, rewritten = counted(migration.objects, "object"), counted(migration.rewritten, "object")
    yield from ("", migration.crd)
    if migration.backup:
        yield f"  Backed up to {migration.backup.path}"
    match migration.state:
        case "unneeded":
            yield f"  It is stored only in {version}. There is nothing to do."
        case "planned":
            yield from [f"  Would make {version} its storage version."] * migration.changes_the_crd
            yield f"  Would rewrite {objects} in {version}, and then drop {old} from its stored versions."
        case "done":
            yield f"  Rewrote {rewritten} in {version}. A release without {old} can now be synced."
        case "failed":
            yield f"  Rewrote {migration.rewritten:,} of {objects} in {version}."
        case "refused":
            yield "  Nothing was written."
