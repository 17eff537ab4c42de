"""Prints each ratio as a Markdown table. Arguments choose groups of rows.

With CMP_BENCHMARK_BASE, each command is compared with itself as it was at that commit.
"""

import compileall
import gzip
import io
import itertools
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.controller import at_scale, on_a_warm_cluster
from benchmarks.measure import Pair, Row, compare
from benchmarks.proxy import rows as proxy_rows
from tests.harness.corpus import SHARED
from tests.harness.tools import ROOT, isolate_environment

ANNOTATE = '(select(.kind == "CustomResourceDefinition") | .metadata.annotations.wave) = "-1"'
RENDER = ("cmp", "render", "--app", "bench", "--namespace", "operator-system")


def release(folder: Path) -> Iterator[Pair]:
    text = _large_release()
    one, ten = _write(folder / "one.yaml", text), _write(folder / "ten.yaml", inputs.renamed_copies(text, 10))
    chart = inputs.chart(folder / "chart", text)
    yield Pair("Rewrite kube-prometheus-stack (5 MB), beside `yq`", [*RENDER, one], ["yq", ANNOTATE, one])
    unguarded = _write(folder / "unguarded.yaml", inputs.allowing_loss(text))
    yield Pair("The same with no guard", [*RENDER, unguarded], ["yq", ANNOTATE, unguarded])
    helm = ["helm", "template", chart, "--include-crds"]
    yield Pair("Render and rewrite it as a chart with no logic, beside `helm template`", [*RENDER, chart], helm)
    if real := os.environ.get("CMP_BENCHMARK_CHART"):
        yield Pair("The same with CMP_BENCHMARK_CHART", [*RENDER, real], ["helm", "template", real, "--include-crds"])
    yield Pair("Ten times its bytes, beside the 5 MB", [*RENDER, ten], [*RENDER, one], rounds=3)


def sizes(folder: Path) -> Iterator[Pair]:
    small, medium, large = (_write(folder / f"{size}.yaml", inputs.app(size)) for size in (10, 2000, 20_000))
    imports = [sys.executable, "-c", "import yaml, click"]
    yield Pair("Rewrite 10 objects, beside `import yaml, click`", [*RENDER, small], imports, rounds=21)
    yield Pair("Rewrite 20,000 objects, beside 2,000", [*RENDER, large], [*RENDER, medium], rounds=3)


def growth(folder: Path) -> Iterator[Pair]:
    """Two things grow tenfold together, so a cost that is their product would show as a ratio near 100."""
    for name, make, count in (
        ("CRDs and owner rules", inputs.owned_crds, 500),
        ("objects and patches", inputs.patched_objects, 500),
        ("webhooks and workloads", inputs.webhook_servers, 100),
        ("workloads that may write Secrets", inputs.secret_writers, 100),
    ):
        one, ten = (inputs.with_policy(folder / f"{name}{size}", *make(size)) for size in (count, 10 * count))
        yield Pair(f"Rewrite {10 * count:,} {name}, beside {count}", [*RENDER, ten], [*RENDER, one], rounds=3)
    few, many = (["cmp", "audit", "--no-cache", inputs.owning_apps(folder / f"apps{n}", n)] for n in (200, 2000))
    yield Pair("Audit 2,000 apps and owner rules, beside 200", many, few, rounds=3)


def upgrades(folder: Path) -> Iterator[Pair]:
    for pair in sorted((SHARED / "upgrades").glob("*/")):
        texts = (gzip.decompress((pair / f"{side}.yaml.gz").read_bytes()).decode() for side in ("old", "new"))
        files = [_write(folder / f"{pair.name}-{number}.yaml", text) for number, text in enumerate(texts)]
        name = f"`cmp diff` of {pair.name}, beside `yq` reading both"
        yield Pair(name, ["cmp", "diff", *files], ["yq", ".", *files], rounds=5, statuses=(0, 1))


def audit(folder: Path) -> Iterator[Pair]:
    repository, commands = inputs.repository(folder / "repository", 500)
    bare = ["xargs", f"--max-procs={os.cpu_count()}", "--max-lines=1", f"--arg-file={commands}", "env"]
    ours, edits = ["cmp", "audit", repository], itertools.count()

    def forget() -> None:
        shutil.rmtree(os.environ["CMP_CACHE_DIR"], ignore_errors=True)

    def change_one() -> None:
        _write(repository / "apps/app0/values.yaml", f"edit: {next(edits)}\n")

    yield Pair("Audit 500 apps, beside their helm and kustomize calls", ours, bare, 3, forget)
    yield Pair("Audit them after one changed, beside a cold audit", ours, [*ours, "--no-cache"], 3, change_one)


def proxy(folder: Path) -> Iterator[Row]:
    return proxy_rows(folder, _large_release())


def controller(folder: Path) -> Iterator[Row]:
    yield from at_scale(folder)
    if os.environ.get("CMP_REAL_CLUSTER"):
        yield from on_a_warm_cluster(folder)
    else:
        print("Skipping the sync with a gate: set CMP_REAL_CLUSTER, as in docs/testing.md.", file=sys.stderr)


GROUPS: dict[str, Callable[[Path], Iterator[Pair | Row]]] = {
    each.__name__: each for each in (release, sizes, growth, upgrades, audit, proxy, controller)
}


def main(chosen: list[str]) -> None:
    if set(chosen) - set(GROUPS):
        sys.exit(f"Choose from: {', '.join(GROUPS)}")
    isolate_environment()
    compileall.compile_dir(ROOT / "cmp", quiet=1)
    print("| Work | Ratio | Seconds | Peak MiB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CMP_CACHE_DIR"] = f"{scratch}/cache"
        os.chdir(tempfile.mkdtemp(dir=scratch))  # empty, since `cmp diff` looks for custom resources where it runs
        base = os.environ.get("CMP_BENCHMARK_BASE")
        at_base = _checked_out(base, Path(scratch, "base")) if base else []
        for name in chosen or GROUPS:
            if name in ("release", "upgrades", "proxy") and not SHARED.exists():
                print(f"Skipping {name}: set CMP_SHARED to the folder of real releases.", file=sys.stderr)
                continue
            for each in GROUPS[name](Path(scratch)):
                if base and isinstance(each, Pair):
                    work = each.name.partition(", beside ")[0]
                    each = each._replace(name=f"{work}, beside {base}", theirs=[*at_base, *each.ours])
                print(compare(each) if isinstance(each, Pair) else each, flush=True)


def _checked_out(commit: str, folder: Path) -> list[str]:
    """Unpack a commit's package. Returns the words that make a command use it."""
    archive = subprocess.run(["git", "archive", commit, "cmp"], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)
    return ["env", f"PYTHONPATH={folder}", f"CMP_CACHE_DIR={os.environ['CMP_CACHE_DIR']}/base"]


def _large_release() -> str:
    return gzip.decompress((SHARED / "corpus/kube-prometheus-stack.yaml.gz").read_bytes()).decode()


def _write(path: Path, text: str) -> Path:
    path.write_text(text)
    return path


if __name__ == "__main__":
    main(sys.argv[1:])
