"""Migrates every file of Applications in some folders. A file that is refused is reported, and the rest go on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cmp.clients.files import read_bytes
from cmp.commands.migrate.convert import ConversionOptions
from cmp.commands.migrate.run import CheckOptions, Migration, migrate, names_in
from cmp.errors import StewardError
from cmp.findings import Problem, rule
from cmp.output.escape import one_line
from cmp.output.wording import listing
from cmp.repository.discover.scan import mentions_application
from cmp.repository.files import list_files
from cmp.source.workspace import KUSTOMIZATION_NAMES, find_root, real_path
from cmp.yamltext.encoding import to_utf8


def migrate_paths(
    paths: Sequence[Path], only: Sequence[str], options: ConversionOptions, checking: CheckOptions | None
) -> dict[Path, Migration]:
    """The migration of each file that holds an app, or one of `only`."""
    migrations, found = {}, set[str]()
    for file in {real_path(file): file for path in paths for file in _files(path)}.values():
        data = read_bytes(file)
        try:
            if not mentions_application(to_utf8(data, str(file))):
                continue
            if names := [name for name in names_in(data, str(file)) if not only or name in only]:
                found.update(names)
                migrations[file] = migrate(data, str(file), names, options, checking)
        except StewardError as error:
            migrations[file] = Migration(data, [], [], [], migrate_refused(file, error))
    if not migrations or set(only) - found:
        wanted = listing(name for name in only if name not in found)
        raise StewardError(f"{listing(map(str, paths))} holds no Application or ApplicationSet {wanted}".rstrip())
    return migrations


def together(migrations: dict[Path, Migration]) -> Migration:
    """The safe migrations as one, whose text names each file that changes. It has no findings."""
    done = {file: each for file, each in migrations.items() if each.is_safe and each.migrated}
    texts = (
        f"---\n# Source: {one_line(str(file))}\n".encode() + each.text.removesuffix(b"\n") + b"\n"
        for file, each in done.items()
    )
    names = [name for each in done.values() for name in each.migrated]
    return Migration(b"".join(texts), names, [name for each in done.values() for name in each.checked], [], [])


@rule("migrate-refused", "error", "One of several files could not be migrated, and was left as it is.")
def migrate_refused(file: Path, error: StewardError) -> Iterator[Problem]:
    yield Problem(str(file), f"{error}.", file=str(file))


def _files(path: Path) -> list[Path]:
    """The file, or the YAML files below the folder that Git does not ignore."""
    if not path.is_dir():
        return [path]
    folder = real_path(path)
    root = find_root(folder) or folder
    inside = (path / (root / name).relative_to(folder) for name in list_files(root) if folder in (root / name).parents)
    return [
        file
        for file in inside
        if file.suffix in (".yaml", ".yml") and file.name not in KUSTOMIZATION_NAMES and not file.is_symlink()
    ]
