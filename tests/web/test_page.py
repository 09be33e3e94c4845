"""The page, in real browsers."""

import os
import shutil
import signal
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import ROOT
from serving import running_server, served

from eliteness import Index

pytestmark = pytest.mark.slow
MARKUP = '<img src=x onerror="window.ran=1">'
ARABIC = "PDF هو تنسيق للملفات يستخدم في كل مكان"
AXE = ROOT / "node_modules/axe-core/axe.min.js"


def require(found, what):
    return found or (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    index, kinds = Index.create(path := tmp_path_factory.mktemp("page")), ["green", "black", 'white "rare"']
    index.add(
        {"id": f"d{n}", "text": "tea " * (1 + n) + "pot " * (n * n // 4), "year": 1960 + n, "kind": kinds[n % 3]}
        for n in range(25)
    )
    index.add([*["the coffee overall"] * 50, {"id": MARKUP + "x" * 200, "text": f"{MARKUP} <script>ran=1</script>"}])
    index.add(
        [ARABIC, {"id": "panel", "title": "Wing flutter", "text": "wing " + "filler " * 60 + "flutter of the wing"}]
    )
    with served(path) as address:
        yield index, address, path


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    index = Index.create(path := tmp_path_factory.mktemp("library"))
    index.add(
        {"id": f"{file}#{n}", "file": file, "page": n // 2 + 1, "text": f"Clause {n} " + "on the rent " * (n % 4 == 3)}
        for file in ("lease.pdf", "notice.pdf")
        for n in range(30)
    )
    with served(path) as address:
        yield address


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=require(shutil.which("chromium"), "chromium"))
        else:
            program = require(shutil.which("firefox-esr") or shutil.which("firefox"), "firefox")
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program)


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)  # The first use of a model may compile it.
    return expect


@pytest.fixture
def page(browser):
    faults, hosts = [], set()
    with browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
    assert (faults, hosts - {None}) == ([], {"127.0.0.1"})


def test_a_search_by_keyboard_and_its_url(site, page, expect):
    index, address, _ = site
    page.goto(address)
    titles, status = page.locator("#results a"), page.locator("#status")
    expect(status).to_have_text(f"{len(index)} documents")
    page.keyboard.type("tea")
    expect(titles).to_have_text(index.search("tea").ids)
    expect(status).to_have_text("25 matches")
    page.get_by_role("button", name="Ranking").press("Enter")
    page.get_by_label("b", exact=True).press("Home")
    expect(titles).to_have_text(index.search("tea", model="bm25:b=0").ids)
    page.get_by_label("Another filter").fill("year>=1965")
    page.keyboard.press("Enter")
    expect(status).to_have_text("20 matches")
    page.get_by_role("button", name="Next").press("Enter")
    last = index.search("tea", model="bm25:b=0", offset=10, where={"year": {"gte": 1965}}).ids
    expect(titles).to_have_text(last)
    expect(titles.first).to_be_focused()
    assert parse_qs(urlsplit(page.url).query) == {"q": ["tea"], "b": ["0"], "where": ["year>=1965"], "page": ["2"]}
    page.reload()
    expect(titles).to_have_text(last)
    page.evaluate("history.back()")
    expect(page.locator("#page")).to_have_text("Page 1 of 2")
    page.get_by_label("Remove year>=1965").press("Enter")
    expect(status).to_have_text("25 matches")


def test_back_returns_to_the_first_of_two_searches(site, page, expect):
    page.goto(site[1])
    for query, count in ("tea", 25), ("coffee", 50):
        page.get_by_role("searchbox").fill(query)
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_have_text(f"{count} matches")
    page.evaluate("history.back()")
    expect(page.get_by_role("searchbox")).to_have_value("tea")
    expect(page.locator("#status")).to_have_text("25 matches")


def test_completions_corrections_phrases_facets_and_sorting(site, page, expect):
    page.goto(site[1])
    box, status = page.get_by_role("searchbox"), page.locator("#status")
    box.fill("cof")
    expect(status).to_have_text("50 matches")
    page.locator("#completions").get_by_role("button", name="coffee").click()
    expect(box).to_have_value("coffee")
    box.fill("cofee ")
    expect(page.locator("#hint")).to_have_text("Did you mean coffee ?")
    box.fill('"flutter of the')
    expect(page.locator(".snippet mark")).to_have_text(["flutter", "of", "the"])
    box.fill("tea (pot")
    expect(page.locator("#hint")).to_contain_text("plain words, because this bracket is never closed")
    page.get_by_role("button", name='white "rare" 8').click()
    expect(status).to_have_text("8 matches")
    page.get_by_label("Sort by").select_option("-year")
    expect(page.locator("#results a")).to_have_text([f"d{n}" for n in range(23, 0, -3)])


def test_hits_are_grouped_by_file_and_open_among_their_neighbours(library, page, expect):
    page.goto(f"{library}?q=rent")
    expect(page.locator("#status")).to_have_text("14 matches in 2 files")
    expect(page.locator("#results h2")).to_have_text(["lease.pdf", "notice.pdf"])
    page.get_by_role("link", name="page 4").first.press("Enter")
    reader = page.get_by_role("dialog")
    expect(reader.locator(".text")).to_have_text(["Clause 6", "Clause 7 on the rent", "Clause 8"])
    expect(reader.locator(".current mark")).to_have_text(["rent"])
    reader.get_by_role("button", name="6 earlier passages").click()
    expect(reader.locator(".text")).to_have_count(9)
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="page 4").first).to_be_focused()
    page.get_by_role("button", name="4 more in this file").first.click()
    expect(page.locator("#results h2")).to_have_count(7)


def test_two_models_a_hits_shares_and_a_words_charts(site, page, expect):
    index, address, _ = site
    page.goto(f"{address}?q=tea+pots&compare=tfidf")
    first, second = (index.search("tea pots", 99, model=model).ids for model in ("bm25", "tfidf"))
    expect(page.locator("#results a")).to_have_text(
        [id_ for pair in zip(first, second, strict=True) for id_ in pair][:20]
    )
    expect(page.locator(".moved").first).to_have_attribute(
        "title", f"Rank {second.index(first[0]) + 1} under the other model"
    )
    page.locator("#results a").nth(1).press("Enter")
    page.get_by_text("Why it scores").press("Enter")
    explanation = index.explain("tea pots", second[0], model="tfidf")
    scores = [*(term.score for term in explanation.terms), explanation.score]
    expect(page.locator(".shares .number:not(.quiet)")).to_have_text([f"{score:.3f}" for score in scores])
    page.locator(".shares button").last.press("Enter")
    expect(page.locator("#word svg")).to_have_count(3)
    expect(page.locator("#word table")).to_have_count(3)
    assert "NaN" not in page.locator("#word").inner_html()
    page.keyboard.press("Escape")
    expect(page.locator("#word")).to_be_hidden()
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(f"{address}?q=tea+pots&compare=tfidf")


def test_text_stays_text_on_a_phone(site, page, expect):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(f"{site[1]}?compare=tfidf&q=tea")
    expect(page.locator("#results a")).to_have_count(20)
    left, right = (page.locator("#results a").nth(side).bounding_box() for side in range(2))
    assert left["y"] == right["y"]
    page.get_by_label("Compare with").select_option("")
    page.get_by_role("searchbox").fill("onerror")
    expect(page.locator(".snippet")).to_have_text([f"{MARKUP} <script>ran=1</script>"])
    page.locator("#results a").click()
    expect(page.locator(".current .text")).to_have_text(f"{MARKUP} <script>ran=1</script>")
    overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
    assert page.evaluate(f"[{overflow}, document.images.length, window.ran]") == [0, 0, None]
    page.keyboard.press("Escape")
    page.get_by_role("searchbox").fill("pdf")
    expect(page.locator(".snippet")).to_have_attribute("dir", "rtl")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Another filter").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("<img")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 360)])
def test_every_view_passes_axe(site, library, browser, page, expect, scheme, width):
    script = require(AXE.exists(), "npm install") and AXE.read_text(encoding="utf-8")
    if browser.browser_type.name == "chromium":
        page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    views = {
        f"{library}?q=rent": "#results a",
        f"{library}?q=rent&open=lease.pdf%237": ".current",
        f"{site[1]}?q=tea+pott+&compare=tfidf&where=year>1961": ".moved",
        f"{site[1]}?q=tea&word=tea": "#word svg",
    }
    for address, selector in views.items():
        page.goto(address)
        expect(page.locator(selector).first).to_be_visible()
        page.evaluate(script)
        violations = page.evaluate(
            "axe.run().then(({ violations }) => JSON.stringify(violations, ['id', 'nodes', 'html']))"
        )
        assert violations == "[]", address


def test_a_commit_a_hung_server_and_a_stopped_one(tmp_path, page, expect):
    (index := Index.create(tmp_path)).add(["green tea", "black coffee"])
    status, connection = page.locator("#status"), page.locator("#connection")
    with running_server(tmp_path) as (process, address):
        page.goto(f"{address}?q=tea&open=0")
        page.get_by_text("Why it scores").click()
        index.add(["tea pot", "iced tea"])
        expect(status).to_have_text("3 matches")
        expect(page.locator("#size")).to_have_text("4 documents")
        expect(page.locator(".shares tfoot .number")).to_have_text(f"{index.explain('tea', '0').score:.3f}")
        index.delete("0")
        expect(page.locator("#reader-body")).to_have_text("no document has the id '0'")
        page.keyboard.press("Escape")

        process.send_signal(signal.SIGSTOP)
        try:
            page.get_by_role("searchbox").fill("coffee")
            expect(status).to_have_text("Searching…")
            expect(connection).to_have_text("The server is not answering. Trying again…")
            expect(page.locator("#results a")).to_have_count(0)
        finally:
            process.send_signal(signal.SIGCONT)
        expect(status).to_have_text("1 match")
    page.get_by_role("searchbox").fill("tea")
    expect(connection).to_have_text("The server cannot be reached. Trying again…")
    expect(page.locator("#results a")).to_have_count(0)
    with served(tmp_path, "--port", str(urlsplit(address).port)):
        expect(status).to_have_text("2 matches")
        expect(connection).to_be_empty()


def test_the_page_asks_for_the_token_and_says_if_it_is_wrong(site, page, expect):
    with served(site[2], token="open-sesame") as address:
        page.goto(f"{address}?q=coffee")
        for token in "wrong", "open-sesame":
            expect(page.get_by_label("needs its token")).to_be_focused()
            page.keyboard.type(token)
            page.keyboard.press("Enter")
            if token == "wrong":
                expect(page.locator("#refusal")).to_have_text("The server refused that token.")
        expect(page.locator("#status")).to_have_text("50 matches")
        assert page.url == f"{address}?q=coffee"
