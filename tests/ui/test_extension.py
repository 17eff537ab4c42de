"""The extension under both Reacts that Argo CD has had, in a stand-in for its UI and its API."""

import json
from urllib.parse import urlsplit

import pytest

from tests.harness.command import run
from tests.harness.parts import crd, operator, resource
from tests.harness.rewriting import rewritten
from tests.harness.tools import ROOT, require, unavailable
from tests.ui.views import HOSTILE, boxes, groups, search, section, settle

UI, EXTENSION = ROOT / "ui", "charts/crd-steward/files/extension.js"
# The browser's own routing answers every request for this address, so nothing listens there.
ORIGIN = "http://127.0.0.1:18080"
INDEX = '<base href="/argo/"><body style="font-family: sans-serif; background: #dee6eb"><div id="app"></div>'
INDEX += '<script src="host.js"></script><script src="extensions.js"></script>'
OLD_REACT = ("react=react16", "react-dom=react-dom16", "react-dom/client=react-dom16")


def node_modules():
    if not (UI / "node_modules").is_dir():
        unavailable("ui/node_modules is missing; run scripts/test --all")
    return UI / "node_modules"


@pytest.fixture(scope="module", params=["16", "19"])
def host(request):
    aliases = [f"--alias:{alias}" for alias in OLD_REACT if request.param == "16"]
    return request.param, run(node_modules() / ".bin/esbuild", "host.js", "--bundle", *aliases, cwd=UI).ok().stdout


@pytest.fixture
def argo(page, host):
    """Open the UI. Each answer of the API, by the last part of its path, is a body, a status, or None for silence."""

    def answer(route, answers: dict) -> None:
        files = {"": INDEX, "host.js": host[1], "extensions.js": (ROOT / EXTENSION).read_text()}
        path = urlsplit(route.request.url).path
        assert path.startswith("/argo/")
        name = path.rpartition("/")[2]
        if name in files:
            route.fulfill(body=files[name], content_type=f"text/{'javascript' if name else 'html'}; charset=utf-8")
        elif isinstance(answers[name], int):
            route.fulfill(status=answers[name])
        elif answers[name] is not None:
            route.fulfill(json=answers[name])

    def open_ui(applications, **answers) -> None:
        page.unroute_all()
        listed = {"items": applications} if isinstance(applications, list) else applications
        page.route(f"{ORIGIN}/**", lambda route: answer(route, {"applications": listed, **answers}))
        page.goto(f"{ORIGIN}/argo/")
        page.locator(".crd-steward").wait_for()
        assert page.evaluate("React.version").startswith(host[0])

    return open_ui


def app(name: str, *resources: dict, **status) -> dict:
    settled = {"sync": {"status": "Synced"}, "health": {"status": "Healthy"}, "resources": list(resources)}
    spec = {"destination": {"server": "https://kubernetes.default.svc"}}
    return {"metadata": {"name": name, "namespace": "argocd"}, "spec": spec, "status": settled | status}


def ships(name: str, status="Synced") -> dict:
    return {"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition", "name": name, "status": status}


def uses(group: str, kind: str) -> dict:
    return {"group": group, "kind": kind, "name": "a", "status": "Synced"}


APPS = [
    app("toys", ships("toys.toys.test"), ships("policies.toys.test")),
    app("old-toys", ships("toys.toys.test")),
    app("tools", ships("tools.tools.test")),
    app("shop", uses("toys.test", "Policy"), ships("tools.tools.test", status="")),
    app("garage", uses("tools.test", "Tool")),
]


def test_the_page_shows_owners_and_narrows(argo, page, shot):
    argo(APPS)
    assert page.get_by_role("heading", level=1).inner_text() == "1 CRD with more than one owner"
    shot("extension")
    assert groups(page) == ["toys.test", "tools.test"] and "stripped from" in section(page, "CRDs").inner_text()
    assert boxes(page)["toys"] < boxes(page)["shop"]

    search(page, "garage")
    assert groups(page) == ["tools.test"]
    section(page, "CRDs").get_by_role("button", name="garage").click()
    page.reload()
    link = section(page, "garage").get_by_role("link").evaluate("link => link.href")
    assert link.startswith(f"{ORIGIN}/argo/applications/argocd/garage?view=")
    assert boxes(page).keys() == {"tools", "garage"}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"items": None}, "No Applications"),
        (None, "Loading"),
        (403, "may not read"),
        (401, "Log in"),
        (502, "HTTP 502"),
    ],
)
def test_the_empty_loading_and_error_states(answer, words, argo, page):
    argo(answer)
    page.get_by_text(words).wait_for()
    assert groups(page) == []


def test_a_hostile_name_stays_text(argo, page):
    argo([app(HOSTILE, ships(f"toys.{HOSTILE}")), app("shop", uses(HOSTILE, "Toy"))])
    page.locator(".cs-node").first.click()
    settle(page)
    assert HOSTILE in boxes(page) and groups(page) == [HOSTILE] and page.locator("img").count() == 0


def test_500_apps_and_1000_crds(argo, page):
    owners = [app(f"owner-{at}", *(ships(f"thing{n}s.g{at}.test") for n in range(20))) for at in range(50)]
    argo(
        [
            *owners,
            *(app(f"team-{at}", uses(f"g{at % 50}.test", "Thing1"), uses("g0.test", "Thing2")) for at in range(450)),
        ]
    )
    page.get_by_role("heading", level=1).wait_for()
    assert len(groups(page)) == 50 and len(boxes(page)) <= 40 and page.locator("*").count() < 5000


def test_the_tab_shows_the_report_and_the_wait(argo, page, shot):
    objects = [crd("own.test", "Own"), crd("toys.test", "Toy"), *operator("tools", "tools.test", "tools")]
    objects += [resource("tools.test/v1", "Tool", "a"), resource("toys.test/v1", "Toy", "a")]
    report = rewritten(objects, "owners: [{crds: ['*.toys.test'], app: toys}]").objects["ConfigMap/crd-steward-shop"]
    message = "crd-steward has held the sync since 2020-01-01T00:00:00Z. Missing: kind Toy (toys.test/v1), required; "
    message += f"app {HOSTILE}"
    gate = {"kind": "ConfigMap", "name": "crd-steward-shop.gate", "hookPhase": "Running", "message": message}
    argo(APPS, **{"managed-resources": {"items": [{"targetState": json.dumps(report)}, {"targetState": "null"}]}})

    page.evaluate("openTab", app("shop", operationState={"phase": "Running", "syncResult": {"resources": [gate]}}))

    section(page, "What it waits for").get_by_text("toys", exact=True).wait_for()
    assert "owns.own.test" in section(page, "CRDs kept").inner_text()
    shot("extension-tab")
    assert all(words in section(page, "What it waits for").inner_text() for words in ("since", "kind Toy", HOSTILE))
    assert "toys.toys.test (owner: toys)" in section(page, "CRDs stripped").inner_text()
    assert "Deployment/tools" in section(page, "Moved to an earlier wave").inner_text()


def test_the_tab_of_an_app_with_no_report(argo, page):
    argo(APPS, **{"managed-resources": {}})
    page.evaluate("openTab", app("shop"))
    section(page, "Nothing to report").wait_for()


def test_the_committed_bundles_are_built_from_the_source_and_carry_their_licences(tmp_path):
    run(require("node"), "build.js", tmp_path, cwd=node_modules().parent).ok()
    for name in (EXTENSION, "cmp/commands/audit/report/page.js"):
        text = (ROOT / name).read_text()
        assert text == (tmp_path / name).read_text(), "run `npm run build` in ui/"
        assert "@dagrejs/dagre" in text and "Permission is hereby granted" in text
