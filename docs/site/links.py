"""Checks every link within the built site, including those that Sphinx's extensions write."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup


def broken_links(site: Path) -> list[str]:
    anchors, links = {}, []
    for page in sorted(site.resolve().rglob("*.html")):
        soup = BeautifulSoup(page.read_bytes(), "html.parser")
        anchors[page] = {"", *(tag["id"] for tag in soup.find_all(id=True))}
        links += [(page, tag["href"]) for tag in soup.find_all("a", href=True)]
    broken = []
    for page, link in dict.fromkeys(links):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        if not target.exists() or unquote(url.fragment) not in anchors.get(target, {""}):
            broken.append(f"{page.name} links to {link}, which doesn't exist.")
    return broken
