"""`cmp audit --format html`, opened from a file."""

import pytest

from benchmarks.inputs import fleet
from tests.harness.parts import NAMESPACE, PLUGIN, application, config_map, crd, operator, resource, text_fields
from tests.harness.repository import Repository
from tests.ui.views import HOSTILE, boxes, groups, search, section, settle

SETTINGS = config_map("settings")


@pytest.fixture
def show(cmp, page, tmp_path):
    def open_report(repo: Repository) -> None:
        path = tmp_path / "report.html"
        path.write_text(cmp("audit", "--format=html", cwd=repo.root, timeout=600).stdout)
        page.goto(path.as_uri())
        page.get_by_role("heading", level=1).wait_for()

    return open_report


@pytest.fixture
def repo(tmp_path):
    sized, coloured = (crd("toys.test", "Toy", spec_schema=text_fields(name)) for name in ("size", "colour"))
    tool, toy = resource("tools.test/v1", "Tool", "a"), resource("toys.test/v1", "Toy", "a")
    made = Repository(tmp_path / "repo").add("toys", [sized]).add("old-toys", [coloured])
    made.add("tools", [*operator("tools", "tools.test", "tools"), tool], namespace=NAMESPACE, plugin=PLUGIN)
    made.add("shop", [toy, SETTINGS], plugin=PLUGIN).add("garage", [tool, SETTINGS], namespace="garage", plugin=PLUGIN)
    return made.add("far", [crd("far.test", "Thing")], cluster="east")


def test_it_leads_with_the_verdict_and_the_conflict(repo, show, page, shot):
    show(repo)
    settle(page)
    shot("page")
    assert "1 error" in page.get_by_role("heading", level=1).inner_text()
    assert "crd-multiple-owners" in section(page, "Needs attention").inner_text()
    assert groups(page) == ["toys.test", "tools.test"]
    assert "if toys wins: 1 field (spec.colour)" in section(page, "CRDs").inner_text()
    assert boxes(page)["tools"] < boxes(page)["garage"]
    page.get_by_label("Cluster", exact=True).select_option("east")
    settle(page)
    assert groups(page) == ["far.test"]


def test_search_and_clicks_narrow_the_rest_and_the_address_keeps_that(repo, show, page, shot):
    show(repo)
    search(page, "GARAGE")
    assert groups(page) == ["tools.test"]

    section(page, "CRDs").get_by_role("button", name="tools", exact=True).last.click()
    page.reload()
    assert "installs the CRD of Tool" in section(page, "tools").inner_text()
    assert (groups(page), boxes(page).keys()) == (["tools.test"], {"tools", "garage"})
    page.emulate_media(color_scheme="dark")
    page.locator(".cs-dark").wait_for()
    shot("page-app-dark")

    page.go_back()
    search(page, "")
    page.get_by_title("toys.toys.test").click()
    settle(page)
    assert (groups(page), "crd=toys.toys.test" in page.url, "garage" in boxes(page)) == (["toys.test"], True, False)


def test_it_works_by_keyboard(repo, show, page):
    show(repo)
    settle(page)
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.querySelector(':scope > title')?.textContent") == "shop":
            break
    page.keyboard.press("Enter")
    assert "Waits for" in section(page, "shop").inner_text()


def test_a_hostile_name_stays_text(tmp_path, show, page):
    repo = Repository(tmp_path / "repo").add("shop", [resource("toys.test/v1", HOSTILE, "a")])
    repo.write("hostile.yaml", [application(HOSTILE, path="hostile")]).write(
        "hostile/all.yaml", [crd("toys.test", HOSTILE)]
    )
    show(repo)
    assert HOSTILE in boxes(page) and HOSTILE in section(page, "CRDs").inner_text()
    page.locator(".cs-node").last.click()
    assert page.locator("img").count() == 0


def test_a_repository_with_no_crd_and_one_with_nothing_that_renders(tmp_path, show, page, shot):
    show(Repository(tmp_path / "plain").add("shop", [SETTINGS]))
    assert "No app ships or uses a CRD" in page.inner_text("main")
    show(Repository(tmp_path / "broken").add("shop", None).add("blog", None))
    shot("page-nothing")
    assert page.get_by_role("heading", level=1).inner_text() == "Nothing could be audited"
    said = section(page, "Needs attention").inner_text()
    assert "blog, shop" in said and said.count("is not a directory") == 1


def test_500_apps_and_1000_crds_make_a_page_of_bounded_size(tmp_path, show, page, shot):
    show(fleet(tmp_path / "repo", apps=500, crds=1000))
    shot("page-large")
    assert len(groups(page)) == 50 and 20 < len(boxes(page)) <= 40
    assert page.locator("*").count() < 5000
    search(page, "thing7s.")
    assert len(groups(page)) == 50
    search(page, "team-499")
    assert 0 < len(groups(page)) < 5
