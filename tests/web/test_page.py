"""The page, in Chromium."""

import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from serving import served

from eliteness import Index

pytestmark = pytest.mark.slow
MARKUP = '<img src=x onerror="window.ran=1">'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    index = Index.create(path := tmp_path_factory.mktemp("page"))
    index.add({"id": f"d{n}", "text": "tea " * (1 + n) + "pot " * (n * n // 4), "year": 1960 + n} for n in range(25))
    index.add([*["coffee"] * 50, {"id": MARKUP + "x" * 200, "text": f"{MARKUP} <script>ran=1</script>"}])
    with served(path) as address:
        yield index, address, path


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)  # The first use of a model may compile it.
    return expect


@pytest.fixture
def page(browser):
    faults, hosts = [], set()
    with browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
    assert (faults, hosts) == ([], {"127.0.0.1"})


def test_a_search_by_keyboard_and_its_url(site, page, expect):
    index, address, _ = site
    page.goto(address)
    ids = page.locator(".id")
    page.keyboard.type("tea")
    expect(ids).to_have_text(index.search("tea").ids)
    expect(page.get_by_role("status").last).to_have_text("25 matches")
    page.get_by_label("b", exact=True).press("Home")
    expect(ids).to_have_text(index.search("tea", model="bm25:b=0").ids)
    page.get_by_label("Filter").fill("year>=1965")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("20 matches")
    page.get_by_text("Next").press("Enter")
    last = index.search("tea", model="bm25:b=0", offset=10, where={"year": {"gte": 1965}}).ids
    expect(ids).to_have_text(last)
    assert parse_qs(urlsplit(page.url).query) == {"q": ["tea"], "b": ["0"], "where": ["year>=1965"], "page": ["2"]}
    page.reload()
    expect(ids).to_have_text(last)
    page.go_back()
    expect(page.locator("#page")).to_have_text("Page 1")
    page.get_by_label("Remove year>=1965").press("Enter")
    expect(page.locator("#status")).to_have_text("25 matches")


def test_two_models_a_hits_shares_and_a_words_charts(site, page, expect):
    index, address, _ = site
    page.goto(f"{address}?q=tea+pots&compare=tfidf")
    first, second = (index.search("tea pots", 99, model=model).ids for model in ("bm25", "tfidf"))
    expect(page.locator(".id")).to_have_text(first[:10] + second[:10])
    expect(page.locator(".moved").first).to_have_attribute(
        "title", f"Rank {second.index(first[0]) + 1} under the other model"
    )
    page.locator("summary").first.press("Enter")
    scores = [f"{term.score:.3f}" for term in index.explain("tea pots", first[0]).terms]
    expect(page.locator(".shares .number:not(.quiet)")).to_have_text(scores)
    page.locator(".shares button").last.press("Enter")
    expect(page.get_by_role("dialog").locator("svg")).to_have_count(3)
    assert "NaN" not in page.get_by_role("dialog").inner_html()
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{address}?q=tea+pots&compare=tfidf")


def test_text_stays_text_on_a_phone_in_light_and_dark(site, page, expect):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(site[1])
    page.get_by_role("searchbox").fill(MARKUP)
    expect(page.locator(".snippet")).to_have_text(f"{MARKUP} <script>ran=1</script>")
    assert page.evaluate("[document.documentElement.scrollWidth, document.images.length, window.ran]") == [340, 0, None]
    page.get_by_label("Filter").fill(f"{MARKUP}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("<img")
    for scheme, colour in ("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 24, 29)"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)


def test_the_page_asks_for_the_token(site, page, expect):
    with served(site[2], token="open-sesame") as address:
        page.goto(f"{address}?q=coffee")
        page.get_by_label("needs its token").fill("open-sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_have_text("50 matches")
