"""Each ApplicationSet gives the same Applications here as in Argo CD's own generators and templates."""

import base64
import json
from functools import partial

import pytest

from cmp.argocd.appset.expand import expand
from cmp.argocd.clusters import read_clusters
from cmp.repository.application_sets import helm_template, open_tree
from cmp.source.repositories import Repositories
from tests.harness import driver
from tests.harness.command import TIMEOUT
from tests.harness.parts import REPO_URL, application, application_set, resource
from tests.harness.repository import Repository, write_files

SECRET_TYPE = {"argocd.argoproj.io/secret-type": "cluster"}
LOCAL = "https://kubernetes.default.svc"
FILES = {
    "apps/web/config.yaml": "team: red\naccount: 123456789012\nsmall: 1200\nratio: 0.5\nup: true\nnet: {zones: [a, b]}",
    "apps/Big_Data/config.yaml": "- {team: blue, note: null}\n- {team: green}",
    "apps/web/deep/config.yaml": "",
    "apps/old/config.json": '{"team": "grey"}',
    "apps/.hidden/config.yaml": "team: none",
}


def secret(name, labels, server=""):
    data = {"name": name, "server": server or f"https://{name.lower()}.test"}
    notes = {"region": "north", "argocd.argoproj.io/tracking-id": "clusters:/Secret:argocd/x"}
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    return resource("v1", "Secret", name.lower(), notes, SECRET_TYPE | labels, "argocd", data=encoded)


SECRETS = [secret("prod", {"env": "prod", "tier": "1"}), secret("Dev", {"env": "dev"})]


def listed(*elements):
    return {"list": {"elements": list(elements)}}


def git(kind, *paths, **more):
    items = [{"path": path.lstrip("!"), "exclude": path.startswith("!")} for path in paths]
    return {"git": {"repoURL": REPO_URL, "revision": "HEAD", kind: items, **more}}


def clusters(labels=None, **more):
    return {"clusters": {**({"selector": {"matchLabels": labels}} if labels else {}), **more}}


def matrix(*generators):
    return {"matrix": {"generators": list(generators)}}


def merge(key, *generators):
    return {"merge": {"mergeKeys": [key], "generators": list(generators)}}


def plain(generator, text, **spec):
    """`text` is filled in as the path of each app's source."""
    made = application_set("set", [generator], application("app", path=text), **spec)
    return {**made, "metadata": {"name": "set", "namespace": "argocd"}}


def go(generator, text, missing="", **spec):
    return plain(generator, text, goTemplate=True, goTemplateOptions=[f"missingkey={missing}"] * bool(missing), **spec)


ONE, REGISTERED = listed({"name": "My_App.v2", "values": {"size": "1"}}), clusters(SECRET_TYPE)
NOT_PROD = {"matchExpressions": [{"key": "env", "operator": "NotIn", "values": ["prod"]}]}
OVERRIDE = {"metadata": {"labels": {"a": "b"}}, "spec": {"project": "", "destination": {"namespace": "other"}}}
SETS = {
    "list": plain(ONE, "{{name}} {{ values.size }} {{unknown}}"),
    "list from YAML": go({"list": {"elements": [], "elementsYaml": "[{a: [1, {b: 2}]}]"}}, "{{ toJson . }}"),
    "list selector": plain({**listed({"env": "prod"}, {"env": "dev"}, {"x": "y"}), "selector": NOT_PROD}, "{{env}}"),
    "generator's template": plain({"list": {**ONE["list"], "template": OVERRIDE}}, "x"),
    "directories": plain(git("directories", "apps/*", "!apps/old"), "{{path}} {{path[0]}} {{path.basenameNormalized}}"),
    "directories, go": go(git("directories", "*/[^o]*", "*/*/*", pathParamPrefix="at"), "{{ toJson . }}"),
    "files": plain(git("files", "apps/*/config.yaml"), "{{team}} {{account}} {{small}} {{ratio}} {{up}} {{note}}"),
    "files, nested keys": plain(git("files", "**/config.*", "!*/deep/*"), "{{net.zones.1}} {{path.filename}}"),
    "files, go": go(git("files", "apps/web", values={"at": "{{ .path.basename }}"}), "{{ .account }} {{ toJson . }}"),
    "all clusters": plain(clusters(), "{{nameNormalized}} {{server}} {{metadata.labels.env}}"),
    "all clusters, go": go(clusters(values={"id": "x-{{ .name }}"}), "{{ toJson . }}"),
    "clusters with a Secret": plain(REGISTERED, "{{name}} {{metadata.annotations.region}}"),
    "clusters without a label": plain({"clusters": {"selector": NOT_PROD}}, "{{name}}"),
    "flat list": go(
        clusters({"env": "prod"}, flatList=True), '{{ range .clusters }}{{ index .metadata.labels "x" }}{{ end }}.'
    ),
    "index": go(REGISTERED, '{{index .metadata.annotations "x"}}|{{ index .metadata.labels "tier" | upper }}'),
    "index, strict": go(REGISTERED, '{{ printf "%s" (index .metadata.labels "tier") }}.', "error"),
    "index of a path": go(REGISTERED, '{{ index .metadata "labels" "tier" }}|{{ index .metadata "x" }}'),
    "index of a variable": go(REGISTERED, '{{ $l := .metadata.labels }}{{ $k := "tier" }}{{ index $l $k }}.'),
    "index in a with": go(REGISTERED, '{{ with .metadata.labels }}{{ index . "tier" }}{{ end }}.'),
    "index of values": go(clusters(values={"a": "b"}), '{{ index .values "x" }}{{ index .values "a" }}'),
    "index of an element": go(ONE, '{{ index .values "x" }} {{ index . "x" }}'),
    "missing keys": go(REGISTERED, "{{ .x }} {{ .x.y }} {{ .metadata.labels.tier }} {{ .x | default 1 }}"),
    "missing keys, zero": go(REGISTERED, "{{ .x }} {{ .metadata.labels.tier }}.", "zero"),
    "functions": go(
        ONE, "{{ normalize .name }} {{ .name | slugify 6 }} {{ slugify 4 false .name }} {{ toYaml .values }}"
    ),
    "matrix": plain(matrix(git("directories", "apps/*"), clusters()), "{{path.basename}} {{name}}"),
    "matrix that refers": go(
        matrix(
            listed({"env": "prod"}), clusters({"env": "{{ .env }}"}, values={"a": "{{ .env }}", "b": "{{ .name }}"})
        ),
        "{{ toJson .values }}",
    ),
    "matrix that overlaps": go(
        matrix(listed({"a": "", "b": {"c": 1}}), listed({"a": "2", "b": {"d": 2}})), "{{ toJson . }}"
    ),
    "matrix of a merge": go(
        matrix(
            listed({"a": "1"}), merge("name", clusters(values={"id": "{{ .name }}"}), listed({"name": "prod", "b": 2}))
        ),
        "{{ .values.id }} {{ .a }} {{ .b }}",
    ),
    "merge": plain(
        merge("server", clusters(values={"v": "1"}), clusters({"env": "prod"}, values={"v": "2"})),
        "{{name}} {{values.v}}",
    ),
    "merge, go": go(
        merge("name", clusters(values={"v": "1", "w": "1"}), clusters({"env": "prod"}, values={"v": "2"})),
        '{{ .name }} {{ toJson .values }} {{ index .values "x" }}',
    ),
    "patch": go(
        ONE,
        "x",
        templatePatch="metadata: {finalizers: [x]}\nspec: {project: a, syncPolicy: null, source: {path: {{.name}} }}",
    ),
    "patch that drops the finalizer": go(ONE, "x", templatePatch="metadata: {finalizers: null}"),
    "preserved resources": plain(ONE, "x", syncPolicy={"preserveResourcesOnDeletion": True}),
}
FAILING = {
    "a number in a list": plain(listed({"size": 1}), "x"),
    "a missing key, strict": go(ONE, "{{ .values.x }}", "error"),
    "the local cluster's labels": go(clusters(), '{{ index .metadata.labels "env" }}'),
    "a clash in a matrix": plain(matrix(listed({"a": "1"}), listed({"a": "2"})), "x"),
    "a merge key twice": plain(merge("a", listed({"a": "1"}, {"a": "1"}), listed({"a": "1"})), "x"),
}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    repo = Repository(write_files(tmp_path_factory.mktemp("sets"), FILES))
    repo.commit()
    return repo.root


def theirs(manifest, checkout, secrets=SECRETS):
    request = {"applicationSet": manifest, "clusterSecrets": secrets, "checkouts": {REPO_URL: str(checkout)}}
    return essence(driver.call("expand", request, {}, TIMEOUT) or [])


def ours(manifest, checkout, listing=SECRETS):
    known = read_clusters(json.dumps(listing).encode(), "clusters")
    generated, failures = expand(manifest, helm_template, partial(open_tree, Repositories(checkout)), known)
    return essence(each.application for each in generated), failures


def essence(apps):
    def filled(value):
        return {key: filled(item) for key, item in value.items() if item} if isinstance(value, dict) else value

    return sorted(json.dumps(filled({key: app[key] for key in ("metadata", "spec")}), sort_keys=True) for app in apps)


@pytest.mark.parametrize("name", SETS)
def test_the_same_applications(name, checkout, helm4):
    expected = theirs(SETS[name], checkout)
    assert expected and ours(SETS[name], checkout) == (expected, [])


@pytest.mark.parametrize("name", FAILING)
def test_both_fail(name, checkout, helm4):
    with pytest.raises(driver.ArgoError):
        theirs(FAILING[name], checkout)
    assert ours(FAILING[name], checkout)[1]


@pytest.mark.parametrize("generator", [clusters(), REGISTERED], ids=["all", "with-a-secret"])
@pytest.mark.parametrize("labels", [None, {"env": "hub"}], ids=["no-secret", "secret"])
def test_the_local_cluster_as_argocd_lists_it(generator, labels, checkout):
    manifest, secrets = plain(generator, "{{name}}"), [secret("in-cluster", labels, LOCAL)] if labels else []
    listing = [
        {"name": "prod", "server": "https://prod.test"},
        {"name": "in-cluster", "server": LOCAL, "labels": labels},
    ]
    assert ours(manifest, checkout, listing) == (theirs(manifest, checkout, [SECRETS[0], *secrets]), [])
