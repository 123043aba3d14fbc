"""The links in the repository's Markdown lead somewhere, and the paths that it names exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DIRECTORIES = ["bench", "crates", "docs", "examples", "packaging", "scripts", "tests", ".ci"]
PAGES = sorted(
    page
    for pages in [ROOT.glob("*.md"), *((ROOT / name).rglob("*.md") for name in DIRECTORIES)]
    for page in pages
    if not page.is_symlink() and not {"node_modules", ".pytest_cache"} & set(page.parts)
)

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)\)|^\[[^\]]+\]: (\S+)", re.MULTILINE)
PATH = re.compile(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, DIRECTORIES))})/[\w./*-]*[\w*]")


def anchors(page):
    """The ids that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.+)$", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    defined = re.findall(r"^\[([^\]]+)\]: ", prose, re.MULTILINE)
    broken = [label for label in re.findall(r"\]\[([^\]]+)\]", prose) if label not in defined]
    for link in map("".join, LINK.findall(prose)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and (
            not target.exists() or (anchor and anchor not in anchors(target))
        ):
            broken.append(link)
    return broken


def missing_paths(page):
    """A path counts if it starts at the repository's root. A `*` in it stands for any name."""
    paths = PATH.findall(LINK.sub("", page.read_text()))
    return [path for path in paths if not any(ROOT.glob(path))]


def missing_names(page):
    """A link from `Type::name` to a Rust file says that the file has that name."""
    links = re.findall(r"\[`(?:\w+::)*(\w+)!?`\]\(([^)]+\.rs)\)", page.read_text())
    sources = [(name, page.parent / path) for name, path in links]
    return [
        name
        for name, source in sources
        if source.exists() and not re.search(rf"\b{name}\b", source.read_text())
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_resolve(page):
    assert broken_links(page) + missing_paths(page) + missing_names(page) == []


def test_the_index_links_to_every_page():
    docs = ROOT / "docs"
    linked = {docs / "".join(link) for link in LINK.findall((docs / "README.md").read_text())}
    assert set(docs.rglob("*.md")) - linked == {docs / "README.md"}


def test_each_kind_of_fault_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `real` heading\n"
        "[a](#a-real-heading) [b](page.md#other) [c](absent.md) [d][undefined] [e][defined]\n"
        "`scripts/test` `scripts/absent`\n"
        "[`Run::start`](run.rs) [`Run::stop`](run.rs)\n"
        "[defined]: gone.md\n"
    )
    (tmp_path / "run.rs").write_text("fn start() {}")
    assert missing_names(page) == ["stop"]
    assert broken_links(page) == ["undefined", "page.md#other", "absent.md", "gone.md"]
    assert missing_paths(page) == ["scripts/absent"]
