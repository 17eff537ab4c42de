"""The commands that need no cluster, on inputs with many faults at once."""

from tests.harness.manifests import dump_block
from tests.harness.parts import (
    ARGO,
    HOOK,
    NAMESPACE,
    NUMBER,
    PLUGIN,
    TEXT,
    WRITES_CRDS,
    WRITES_SECRETS,
    WRITES_WEBHOOKS,
    application,
    application_set,
    chart,
    config_map,
    conversion_webhook,
    crd,
    deployment,
    hook,
    in_wave,
    ingress,
    object_schema,
    operator,
    resource,
    rule,
    service,
    text_fields,
    webhook,
    with_metadata,
)
from tests.harness.repository import write_files

SHOP = f"apps/shop --app shop --namespace {NAMESPACE}"
WIDGET, GADGET = resource("toys.test/v1", "Widget", "first"), resource("tools.test/v1", "Gadget", "first")
GADGETS = crd("tools.test", "Gadget")
OPERATOR = operator("operator", "toys.test", "widgets")
SHARED = resource("v1", "Namespace", "shared")


def widgets(*fields, **options):
    return crd("toys.test", "Widget", spec_schema=text_fields(*fields), **options)


def test_render_a_chain_of_operators(transcript):
    """A webhook needs a Certificate, whose own webhook needs an injector. A conversion webhook runs beside them."""
    inject = {"cert-manager.io/inject-ca-from-secret": f"{NAMESPACE}/admission-ca"}
    objects = [
        crd("cert-manager.io", "Certificate", scope="Namespaced"),
        *deployment("issuing", WRITES_SECRETS, rule("cert-manager.io", "*")),
        *deployment("injector", WRITES_WEBHOOKS),
        *deployment("admission"),
        *webhook("admission", "cert-manager.io", "*/*", inject),
        resource("cert-manager.io/v1", "Certificate", "guard", spec={"secretName": "guard-tls"}),
        GADGETS,
        *deployment("guard", secret="guard-tls"),
        *webhook("guard", "tools.test", "gadgets"),
        GADGET,
        widgets("size", versions=("v1", "v2"), conversion=conversion_webhook("converter")),
        *deployment("converter"),
        service("converter"),
        WIDGET,
        ingress("web"),
    ]
    transcript.repo.write("apps/shop/all.yaml", dump_block(objects))
    transcript.run(f"render {SHOP} --explain", f"plan {SHOP}")


def test_render_hazards(transcript):
    claim = {"name": "state", "persistentVolumeClaim": {"claimName": "state"}}
    account, job = hook("upgrade", "pre-install")
    objects = [
        resource("v1", "Namespace", "scratch", {HOOK: "PreSync"}),
        with_metadata(account, annotations={}),
        job,
        *hook("apply-crds", "post-install", WRITES_CRDS),
        *hook("uninstall", "pre-delete"),
        in_wave(-1, resource("v1", "PersistentVolumeClaim", "state")),
        in_wave(-1, ingress("web")),
        *deployment("web", volumes=[claim]),
        *OPERATOR,
        in_wave(-1, WIDGET),
        GADGET,
    ]
    transcript.repo.write("apps/shop/all.yaml", dump_block(objects))
    transcript.run(f"render {SHOP} --explain")


def test_render_with_a_policy(transcript):
    objects = [
        SHARED,
        with_metadata(widgets("size", preserveUnknownFields=False), annotations={"helm.sh/hook": "pre-install"}),
        with_metadata(GADGETS, namespace="apps"),
        crd("games.test", "Puzzle"),
        GADGET,
        resource("v1", "Secret", "login", stringData={"password": "never shown"}),
    ]
    transcript.repo.write("apps/shop/all.yaml", dump_block(objects)).write_policy("""\
strip: auto
owners:
  - {crds: ["*.toys.test"], app: shop}
  - {crds: ["*.tools.test"], app: platform}
  - {crds: ["*.games.test"], namespaces: [shared], external: terraform}
apps:
  shop:
    order: {bootstrap: [Deployment/absent]}
    patches:
      - target: {kind: Secret}
        patch: [{op: replace, path: /stringData/password, value: nor this}]
      - target: {kind: Job}
        patch: [{op: remove, path: /spec}]
rules: {patch-unmatched: error}
waivers: [{rule: namespace-still-tracked, reason: It was handed over.}]
""")
    transcript.run(f"render {SHOP} --diff --report report.json")
    transcript.show("report.json")
    transcript.run("render apps/shop --explain", f"plan {SHOP}")


def test_render_and_migrate_a_chart(transcript, helm4):
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n"
    template += "  colour: {{ .Values.colour }}\n  size: {{ .Values.size }}\n"
    write_files(transcript.repo.root / "charts/web", chart(template, values="colour: grey\nsize: small\n"))
    helm = {"valueFiles": ["red.yaml"], "parameters": [{"name": "size", "value": "large"}]}
    transcript.repo.write("charts/web/red.yaml", "colour: red\n").add("web", None, path="charts/web", helm=helm)
    transcript.run("render charts/web --app web --set size=tiny", "render --application argocd/web.yaml")
    transcript.run("migrate argocd/web.yaml")


def fill_with_faults(repo):
    repo.add("platform", dump_block([widgets("size", "colour"), SHARED]))
    repo.add("shop", dump_block([widgets("size"), WIDGET, GADGET, SHARED]))
    repo.add("toys", dump_block([widgets("size"), *OPERATOR]), namespace=NAMESPACE, plugin=PLUGIN)
    repo.add("tools", dump_block([GADGETS, WIDGET, resource("games.test/v1", "Puzzle", "first"), OPERATOR[1]]))
    repo.add("lost", None)
    edge = application("edge-{{site}}", cluster="{{site}}", path="apps/edge")
    sites = {"list": {"elements": [{"site": "east"}]}}
    repo.write("argocd/edge.yaml", dump_block([application_set("edge", [sites], edge)]))
    repo.write("apps/edge/all.yaml", dump_block([widgets("size", "shape"), WIDGET]))
    project = resource(ARGO, "AppProject", "default", spec={"namespaceResourceBlacklist": [{"kind": "ConfigMap"}]})
    repo.write("argocd/project.yaml", dump_block([project]))


def test_audit_faults(transcript):
    fill_with_faults(transcript.repo)
    transcript.repo.write_policy("""\
owners:
  - {crds: ["*.toys.test"], app: [platform, edge-*]}
  - {crds: ["*.unused.test"], app: nobody}
""")
    transcript.run("audit", "audit --allow-incomplete --format json")


def test_init_and_bundle_faults(transcript):
    fill_with_faults(transcript.repo)
    transcript.run("init --dry-run --allow-incomplete", "bundle", "bundle --allow-incomplete")
    transcript.run("bundle --allow-incomplete --choose '*.toys.test=shop' --app crds --version 2.0.0")
    transcript.repo.write("crd-bundle/crds/stray.yaml", [config_map("stray")])
    transcript.repo.add("shop", dump_block([widgets("colour")]))
    transcript.run("bundle --allow-incomplete --check", "bundle --allow-incomplete --check --format json")


def test_audit_a_change(transcript):
    repo, puzzles = transcript.repo, crd("games.test", "Puzzle", spec_schema=text_fields("pieces"))
    repo.add("shop", dump_block([widgets("size"), with_metadata(GADGETS, namespace="apps"), puzzles]))
    repo.add("late", None).commit()
    repo.add("shop", dump_block([crd("games.test", "Puzzle", spec_schema=object_schema(pieces=NUMBER))]))
    repo.add("platform", dump_block([widgets("size"), crd("toys.test", "Ball")])).add("late", [config_map("late")])
    transcript.run(*(f"audit --base HEAD --format {name}" for name in ("text", "markdown", "json")))


def test_diff_breaking_changes(transcript):
    old = object_schema(
        gone=TEXT,
        size=TEXT,
        count=NUMBER,
        mode={**TEXT, "enum": ["Fast", "Slow"], "default": "Fast"},
        host={**TEXT, "nullable": True},
        tags={"type": "array", "items": TEXT},
        note={**TEXT, "maxLength": 5},
    )
    new = object_schema(
        ["host"],
        fresh=TEXT,
        size=NUMBER,
        count={**NUMBER, "maximum": 3, "x-kubernetes-validations": [{"rule": "self != 2"}]},
        mode={**TEXT, "enum": ["Slow", "Still"], "default": "Slow"},
        host={**TEXT, "format": "hostname", "pattern": "^[a-z]"},
        tags={"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"},
        note=TEXT,
    )
    repo = transcript.repo
    before = [crd("toys.test", "Widget", spec_schema=old), GADGETS, crd("games.test", "Puzzle", versions=("v1beta1",))]
    repo.write("crds/all.yaml", dump_block(before)).commit()
    after = [crd("toys.test", "Widget", spec_schema=new), crd("games.test", "Puzzle", scope="Namespaced")]
    repo.write("crds/all.yaml", dump_block(after))
    repo.write("apps/shop/all.yaml", dump_block([{**WIDGET, "spec": {"gone": "yes", "count": 9}}, GADGET]))
    transcript.run(*(f"diff git:HEAD:crds crds {flags}" for flags in ("", "--all", "--format json")))


def test_lint_violations(transcript):
    schema = object_schema(
        ["name"],
        name={**TEXT, "default": "a", "x-kubernetes-validations": [{"rule": "self != '' && self.matches('^a')"}]},
        enabled={"type": "boolean"},
        count={**NUMBER, "description": "Must be at least 1."},
        podSelector=object_schema(matchLabels=TEXT),
        tags={"type": "array", "items": TEXT},
        untyped={"description": "Anything."},
    )
    faulty = with_metadata(crd("toys.test", "Widget", spec_schema=schema), name="widget.toys.test")
    del faulty["spec"]["versions"][0]["subresources"]
    transcript.repo.write("crds/all.yaml", dump_block([faulty])).write("header.txt", "Copyright The Authors\n")
    transcript.run("lint crds", "lint crds --all --licence-header header.txt", "lint crds --base crds")
