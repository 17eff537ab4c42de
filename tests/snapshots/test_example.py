"""Each command that needs no cluster, in each of its formats, on examples/platform."""

NETWORK = "apps/network --app network --namespace network"


def test_example_render(example):
    example.run(f"render {NETWORK} --report report.json")
    example.show("report.json")


def test_example_render_views(example):
    example.run(f"render {NETWORK} --explain", f"render {NETWORK} --diff")
    example.run("render --application argocd/monitoring-crds.yaml --diff")
    example.run(f"render {NETWORK} --param only=Fabric --explain")


def test_example_render_by_stage(example):
    example.run(f"render {NETWORK} --output-dir out")
    example.show("out/*")
    example.run("render apps/monitoring-crds --app monitoring-crds --only crds")


def test_example_plan(example):
    example.run(f"plan {NETWORK}", f"plan {NETWORK} --format json", f"plan {NETWORK} --format yaml -o plan.yaml")


def test_example_migrate(example):
    example.run("migrate argocd/shop.yaml", "migrate argocd/shop.yaml --format json")
    example.run("migrate argocd/network.yaml", "migrate argocd/shop.yaml --write")
    example.show("argocd/shop.yaml")


def test_example_audit(example):
    example.run("audit", *(f"audit --format {name}" for name in ("json", "markdown", "sarif")))


def test_example_ownership_files(example):
    example.run("migrate argocd/shop.yaml --write", "audit --check", "audit --write")
    example.show("OWNERSHIP.md", "ownership.json")


def test_example_init(example):
    example.run("init", "init --dry-run")
    (example.repo.root / ".cmp.yaml").unlink()
    example.run("init --dry-run --all --format json", "init")
    example.show(".cmp.yaml")


def test_example_bundle(example):
    example.run("bundle --check", "bundle", "bundle --update-policy", "bundle --check", "bundle --format json")
    example.show("crd-bundle/**/*", ".cmp.yaml")


def test_example_diff(example):
    for name in ("text", "json", "markdown", "sarif"):
        example.run(f"diff apps/monitoring-crds apps/shop --format {name}")


def test_example_lint(example):
    example.run(*(f"lint apps/monitoring-crds --format {name}" for name in ("text", "json", "markdown", "sarif")))


def test_bad_input(example):
    example.repo.write("broken.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: [\n")
    example.repo.write("typo.yaml", "version: 1\nowner: []\n")
    example.run(
        "render absent",
        "render broken.yaml",
        "render -",
        f"render {NETWORK} --policy typo.yaml",
        f"render {NETWORK} --param helm.valuesFiles=a.yaml",
        "verify .cmp.yaml",
        "migrate apps/shop/monitoring.yaml",
        "audit --base absent",
        "diff apps/shop absent",
        "lint argocd",
    )
