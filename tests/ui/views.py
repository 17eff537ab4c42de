"""Reads the table and the graph, which the page and the extension share."""

HOSTILE = '</script><img src=x onerror="alert(1)">&#60;"`'


def section(page, title: str):
    return page.get_by_role("region", name=title, exact=True)


def groups(page) -> list[str]:
    return [text.rpartition(" ")[0] for text in section(page, "CRDs").locator("th[scope=rowgroup]").all_inner_texts()]


def boxes(page) -> dict[str, float]:
    """The left edge of each box in the graph, by the names in it."""
    script = "nodes => nodes.map(node => [node.querySelector('title').textContent, node.getBoundingClientRect().x])"
    return dict(page.locator(".cs-node").evaluate_all(script))


def search(page, words: str) -> None:
    page.get_by_role("searchbox").fill(words)
    settle(page)


def settle(page) -> None:
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
