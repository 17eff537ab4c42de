"""Charts from a real chart repository and a real registry."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import manifests, parts
from tests.harness.command import run
from tests.harness.parts import application, secret
from tests.harness.repository import Repository, snapshot, write_files
from tests.harness.servers import STALL, oci_registry, package

# The password "sesame", hashed with bcrypt at its lowest cost.
HTPASSWD = "reader:$2b$04$BfZ2e1UxEsIRmoZkOAW33u9bVO3ey6RH4RST2G0pQIkdVSaz3cWtq\n"


def umbrella(folder, repository, version="1.0.0", name="part"):
    dependency = {"name": name, "version": version, "repository": repository}
    chart = {"apiVersion": "v2", "name": "umbrella", "version": "0.1.0", "dependencies": [dependency]}
    return write_files(
        folder / "umbrella", {"Chart.yaml": json.dumps(chart), "values.yaml": f"{name}: {{colour: red}}"}
    )


def data(result):
    return result.ok().objects()[0]["data"]


@pytest.fixture
def chart(helm4, web, tmp_path):
    web.add_chart("part", "1.0.0")
    return umbrella(tmp_path, web.url)


def test_a_warm_render_of_a_pinned_dependency_makes_no_request(helm, web, cmp, tmp_path):
    web.add_chart("part", "1.0.0")
    chart = umbrella(tmp_path, web.url)
    before = snapshot(chart)
    assert data(cmp("render", chart)) == {"version": "1.0.0", "colour": "red", "size": "small"}
    web.requests.clear()
    assert data(cmp("render", chart))["version"] == "1.0.0"
    assert (web.requests, snapshot(chart)) == ([], before)


def test_a_range_follows_the_repository_unless_it_is_locked(helm, web, cmp, tmp_path):
    web.add_chart("part", "1.0.0")
    locked, open_ended = (umbrella(tmp_path / name, web.url, "^1") for name in ("locked", "open"))
    run(helm, "dependency", "update", locked, env={"HOME": tmp_path}).ok()
    (locked / "charts" / "part-1.0.0.tgz").unlink()
    assert data(cmp("render", open_ended))["version"] == "1.0.0"
    web.add_chart("part", "1.1.0")
    assert [data(cmp("render", chart))["version"] for chart in (locked, open_ended)] == ["1.0.0", "1.1.0"]


def test_a_registrys_progress_messages_stay_out_of_the_output(helm, registry, cmp, tmp_path):
    run(helm, "push", package(tmp_path, "part", "1.0.0"), registry, "--plain-http").ok()
    pulled = application("web", repoURL=registry.removeprefix("oci://"), chart="part", targetRevision="1.0.0")
    for result in (
        cmp("render", umbrella(tmp_path, registry)),
        cmp("render", "--application", "-", stdin=manifests.dump([pulled])),
    ):
        assert data(result)["version"] == "1.0.0"
        assert "Digest" not in result.stdout


def test_twenty_renders_at_once_download_the_chart_once(chart, web, cmp):
    with ThreadPoolExecutor(20) as pool:
        outputs = set(pool.map(lambda _: cmp("render", chart).ok().stdout, range(20)))
    assert (len(outputs), web.requests.count("/part-1.0.0.tgz")) == (1, 1)


def test_a_passing_500_is_retried_and_a_lasting_one_fails(chart, web, cmp):
    web.faults = [500] * 3
    failed = cmp("render", chart)
    assert (failed.status, failed.stdout, "500" in failed.stderr) == (2, "", True)
    web.faults = [500]
    assert data(cmp("render", chart))["version"] == "1.0.0"


def test_a_stalled_repository_ends_at_the_plugins_own_timeout(chart, web, cmp):
    web.faults = [STALL]
    result = cmp("render", chart, env={"CMP_TIMEOUT": 2})
    assert (result.status, result.stdout, "CMP_TIMEOUT" in result.stderr) == (2, "", True)


def test_a_private_repository_takes_its_login_from_the_mounted_file(chart, web, cmp, tmp_path):
    web.login = "reader:sesame"
    assert "HELM_REPOSITORY_CONFIG" in cmp("render", chart, env={"HOME": tmp_path}).stderr
    entry = {"name": "private", "url": web.url, "username": "reader", "password": "sesame"}
    (tmp_path / "repositories.yaml").write_text(json.dumps({"repositories": [entry]}))
    assert data(cmp("render", chart, env={"HELM_REPOSITORY_CONFIG": tmp_path / "repositories.yaml"}))


def test_a_private_registry_takes_its_login_from_the_mounted_file(helm, cmp, tmp_path):
    (tmp_path / "htpasswd").write_text(HTPASSWD)
    with oci_registry(tmp_path, auth={"htpasswd": {"realm": "test", "path": str(tmp_path / "htpasswd")}}) as address:
        login = {address.removeprefix("oci://"): {"auth": base64.b64encode(b"reader:sesame").decode()}}
        (tmp_path / "logins.json").write_text(json.dumps({"auths": login}))
        env = {"HELM_REGISTRY_CONFIG": tmp_path / "logins.json"}
        run(helm, "push", package(tmp_path, "part", "1.0.0"), address, "--plain-http", env=env).ok()
        chart = umbrella(tmp_path, address)
        assert "HELM_REGISTRY_CONFIG" in cmp("render", chart, env={"HOME": tmp_path}).stderr
        assert data(cmp("render", chart, env=env))


def test_a_damaged_or_unusable_cache_only_costs_a_download(chart, cmp, tmp_path):
    cache = tmp_path / "cache"
    clean = cmp("render", chart, env={"CMP_CACHE_DIR": cache}).ok().stdout
    for path in filter(lambda path: path.is_file(), cache.rglob("*")):
        path.write_bytes(path.read_bytes()[:20])
    assert cmp("render", chart, env={"CMP_CACHE_DIR": cache}).ok().stdout == clean
    assert cmp("render", chart, env={"CMP_CACHE_DIR": chart / "Chart.yaml" / "not-a-folder"}).ok().stdout == clean


def test_the_cache_keeps_to_its_size(helm4, web, cmp, tmp_path):
    for number in range(4):
        web.add_chart(f"part{number}", "1.0.0")
        chart = umbrella(tmp_path, web.url, name=f"part{number}")
        cmp("render", chart, env={"CMP_CACHE_DIR": tmp_path / "cache", "CMP_CACHE_SIZE": "2Ki"}).ok()
    archives = [content for content in snapshot(tmp_path / "cache").values() if content.startswith(b"\x1f\x8b")]
    # Each archive, and the note of its name, counts as 512 bytes.
    assert len(archives) == 2


def test_another_git_repository_is_fetched_at_its_revision_and_cached(cmp, tmp_path):
    remote = Repository(tmp_path / "remote").add("web", [secret("old")])
    remote.commit()
    commit = run("git", "rev-parse", "HEAD", cwd=remote.root).stdout.strip()
    remote.add("web", [secret("new")]).commit()

    def rendered(revision, *flags):
        app = application("web", repoURL=f"file://{remote.root}", path="apps/web", targetRevision=revision)
        result = cmp("render", "--application", "-", *flags, stdin=manifests.dump([app]), cwd=tmp_path).ok()
        return result.objects()[0]["metadata"]["name"]

    assert [rendered(commit), rendered("HEAD"), rendered("HEAD", "--offline")] == ["old", "new", "new"]


def test_offline_no_schema_is_downloaded(helm4, cmp, web, tmp_path):
    (web.root / "shared.json").write_text('{"type": "object"}')
    files = parts.chart([parts.config_map("a")], values="{}") | {
        "values.schema.json": f'{{"$ref": "{web.url}/shared.json"}}'
    }
    folder = write_files(tmp_path / "chart", files)
    assert cmp("render", folder, "--offline").ok().objects() and not web.requests
    assert cmp("render", folder).ok().objects() and web.requests
