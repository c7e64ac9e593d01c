"""Both pages in headless Chromium."""

import shutil

import pytest
from made_annotations import AWKWARD, TEXTS, clauses, spans

from pgm_narr import datasets, plot, propp, tagging
from pgm_narr.cli import main

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MISPLACED = """() => {
  const boxes = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), faults = [];
  while (walker.nextNode()) {
    const range = document.createRange(), text = walker.currentNode.data.trim();
    range.selectNode(walker.currentNode);
    for (const box of text ? range.getClientRects() : []) boxes.push([box, text]);
  }
  for (const shape of document.querySelectorAll("svg")) boxes.push([shape.getBoundingClientRect(), "timeline"]);
  boxes.sort((a, b) => a[0].top - b[0].top);
  boxes.forEach(([a, text], index) => {
    if (a.left < 0 || a.right > document.documentElement.clientWidth) faults.push(`cut off: ${text}`);
    for (const [b, other] of boxes.slice(index + 1, index + 40))
      if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - b.top > 2)
        faults.push(`${text} overlaps ${other}`);
  });
  return faults;
}"""
TEXT_WITHOUT_BADGES = """nodes => nodes.map(node => {
  const copy = node.cloneNode(true);
  copy.querySelectorAll(".badge").forEach(badge => badge.remove());
  return copy.textContent;
})"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Open an annotation's page, or else page.html as it is. It must ask for nothing but itself."""
    tab, path, asked = browser.new_page(), tmp_path / "page.html", []
    tab.on("request", lambda request: asked.append(request.url.partition("#")[0]))

    def open_page(annotation=None, title=""):
        if annotation is not None:
            plot.page(annotation, path, title)
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert set(asked) == {path.as_uri()}


def squeezed(*texts):
    return "".join("".join(texts).split())


def shown_text(tab):
    return squeezed(*tab.locator(".text, .words").evaluate_all(TEXT_WITHOUT_BADGES))


@pytest.mark.parametrize("make", [spans, clauses])
@pytest.mark.parametrize("size", TEXTS)
def test_all_the_text_shows_and_nothing_overlaps(show, make, size):
    tab = show(make(TEXTS[size]), "A title")
    assert shown_text(tab) == squeezed(TEXTS[size])
    for media, width in ("screen", 1280), ("screen", 800), ("screen", 360), ("print", 700):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(MISPLACED) == [], (media, width)


@pytest.mark.parametrize("make", [spans, clauses])
def test_markup_in_the_text_stays_text(show, make):
    tab = show(make(AWKWARD), "</title><img src=x>")
    assert tab.title() == tab.inner_text("h2") == "</title><img src=x>"
    assert tab.locator("script, img").count() == 0


def test_each_span_has_its_label_in_words_and_a_place_on_the_timeline(show):
    annotation = spans(TEXTS["long"], tales=3)
    tab = show(annotation)
    assert tab.locator("section").count() == 3 and shown_text(tab) == squeezed(annotation.text)
    assert [squeezed(text) for text in tab.locator("mark").all_inner_texts()] == [squeezed(s.text) for s in annotation]
    assert tab.locator(".badge").all_inner_texts() == [f"{s.symbol} {s.name} {s.probability:.2f}" for s in annotation]
    other, probability = next(iter(annotation[0].runners_up.items()))
    assert f"{propp.NAMES[other]} {probability:.2f}" in tab.locator("tbody tr").first.inner_text()
    assert tab.locator("rect").count() == len(annotation)
    bar = tab.locator(".timeline a").last
    bar.dispatch_event("click")
    assert bar.get_attribute("aria-label") in tab.inner_text(".span:target .badge")
    assert tab.locator(".contents").bounding_box()["y"] < tab.locator("section").first.bounding_box()["y"]
    tab.locator(".contents a").last.click()
    assert tab.inner_text("section:target h2") == "3"


def test_each_arc_runs_from_the_partners_row_to_the_clauses(show):
    annotation = clauses(TEXTS["long"])
    tab = show(annotation)
    ends = "nodes => nodes.map(node => node.getBoundingClientRect()).map(box => [box.top, box.bottom])"
    rows, arcs = (tab.locator(name).evaluate_all(ends) for name in (".clause", ".arc"))
    for clause, row, (top, bottom) in zip(annotation[1:], rows[1:], arcs, strict=True):
        assert rows[clause.partner][0] < top < rows[clause.partner][1] and row[0] < bottom < row[1]
    strokes = tab.locator(".arc").evaluate_all("nodes => nodes.map(node => getComputedStyle(node).borderLeftStyle)")
    assert len({*zip(strokes, (clause.granularity for clause in annotation[1:]), strict=True)}) == len({*strokes}) == 3


def test_a_tale_without_functions_still_shows(show):
    annotation = spans("Nothing happened.")
    annotation.clear()
    tab = show(annotation)
    assert tab.inner_text(".text") == "Nothing happened." and "No function" in tab.inner_text(".formula")


@pytest.mark.parametrize("command", [["tag"], ["relations", "tag"]])
def test_the_commands_write_a_page_for_a_folder(show, tmp_path, capsys, command):
    pytest.importorskip("spacy", reason="needs the text extra")
    (tmp_path / "in").mkdir()
    texts = [datasets.demo_tale(), AWKWARD]
    for name, text in zip("ab", texts, strict=True):
        (tmp_path / "in" / f"{name}.txt").write_bytes(text.encode())
    arguments = [*command, str(tmp_path / "in"), "--preset", "fast"]
    assert main([*arguments, "-o", str(tmp_path / "page.html")]) == main([*arguments, "--format", "html"]) == 0
    assert capsys.readouterr().out == (tmp_path / "page.html").read_bytes().decode()
    tab = show()
    assert tab.locator("h2").all_inner_texts() == ["a", "b"] and shown_text(tab) == squeezed(*texts)
    assert tab.locator("mark").count() > 10 and tab.evaluate(MISPLACED) == []


def test_given_segments_make_a_page_with_their_own_labels(show, tmp_path):
    table, model = tmp_path / "tales.csv", str(tmp_path / "model.pgm")
    table.write_text("story,label,speed\n" + "".join(f"{n},A,0.{n}\n{n},W,5.{n}\n" for n in range(4)))
    assert main(["train", str(table), "--preset", "thesis", "-o", model]) == 0
    assert main(["tag", str(table), "--model", model, "-o", str(tmp_path / "page.html")]) == 0
    tab = show()
    assert tab.locator(".formula").all_inner_texts() == ["A W"] * 4
    assert tab.locator("tbody td:nth-child(4)").all_inner_texts() == ["A Villainy", "W Wedding"] * 4


def test_a_corpus_of_links_makes_a_page_of_pairs(show, tmp_path):
    table, model = tmp_path / "links.csv", str(tmp_path / "model.pgm")
    table.write_text("tense,relation\n" + "past,NARRATION\npresent,BACKGROUND\n" * 3)
    assert main(["relations", "train", str(table), "--preset", "paper", "-o", model]) == 0
    assert main(["relations", "tag", str(table), "--model", model, "-o", str(tmp_path / "page.html")]) == 0
    assert show().locator(".badge b").all_inner_texts() == ["NARRATION", "BACKGROUND"] * 3


def test_a_command_without_a_page_does_not_write_plain_text_as_html(tmp_path, capsys):
    (tmp_path / "tales.csv").write_text("story,label,speed\n1,A,0\n2,A,1\n")
    assert main(["evaluate", str(tmp_path / "tales.csv"), "-o", str(tmp_path / "scores.html")]) == 1
    assert "only tag" in capsys.readouterr().err and not (tmp_path / "scores.html").exists()


@pytest.mark.parametrize("size", [3, 40])
def test_a_collections_page_links_its_tables_and_tree_to_the_tales(show, size):
    stories = datasets.tales()[:size]
    stories[0].title = "<img src=x> & Sons"
    tab = show(tagging.Collection(stories, propp.SCHEME), "Tales")
    assert tab.locator("script, img").count() == 0 and tab.locator(".tree a").count() == size
    assert shown_text(tab) == squeezed(*(story.text for story in stories))
    broken = "links => links.filter(link => !document.getElementById(link.hash.slice(1))).length"
    assert tab.locator("a").evaluate_all(broken) == 0
    tab.locator(".tree a", has_text="Sons").click()
    assert tab.inner_text("article:target h3").startswith("<img src=x> & Sons")
    for width in (1280, 360):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
