"""The page in the system's Chromium. Set NEARKIN_SCREENSHOTS to a folder to keep pictures of it."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 780}

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and ask nothing of any other address."""
    pages, faults = [], []

    def open_page(client, path="/", size=DESKTOP):
        page = browser.new_page(viewport=size, reduced_motion="reduce")
        pages.append(page)
        home = str(client.base_url)
        page.on("pageerror", lambda error: faults.append(error))
        page.route(lambda url: not url.startswith(home), lambda r: (faults.append(r), r.abort()))
        page.goto(home + path)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("NEARKIN_SCREENSHOTS"):
        page.evaluate("scrollTo(0, 0)")
        width = page.viewport_size["width"]
        page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=width < 800)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_tour(visit, demo, size):
    page = visit(demo, size=size)
    mine, search = card(page, "Recommended for you"), card(page, "Rate what you know")
    expect(mine).to_contain_text("Nothing personal yet")
    before = mine.locator(".name").all_inner_texts()
    films = demo.get("/v1/items?n=1000").json()["items"]
    titles = [film["title"] for film in films if film["categories"] == ["Science Fiction"]]
    for count, title in enumerate(titles[:3], 1):
        search.get_by_role("searchbox").fill(title.lower())
        expect(search.locator(".name")).to_have_text([title])
        search.get_by_role("button", name=f"Rate {title} 5").click()
        expect(card(page, "Your ratings").locator(".name")).to_have_count(count)
    search.get_by_role("searchbox").clear()
    expect(search.locator(".name")).to_have_count(30)
    expect(mine.get_by_role("link", name=title)).to_have_count(0)
    expect(mine).to_contain_text("come from similar users")
    assert mine.locator(".name").all_inner_texts() != before
    mine.get_by_role("button", name="Why").first.click()
    expect(mine.locator(".waterfall")).to_have_count(2)
    look(page, "taste")

    page.get_by_role("link", name="Users").click()
    expect(card(page, "History").locator(".name").first).to_be_visible()
    neighbor = card(page, "Neighbors").get_by_role("link").first
    name = neighbor.inner_text()
    neighbor.click()
    expect(page.get_by_role("heading", name=f"User {name}")).to_be_visible()
    expect(card(page, "Their list").locator(".name")).to_have_count(10)
    look(page, "users")

    item = card(page, "History").locator(".name").first
    title = item.inner_text()
    item.click()
    expect(page.get_by_role("heading", name=title)).to_be_visible()
    expect(card(page, "Items like it").locator(".name")).to_have_count(12)
    look(page, "items")


def test_by_keyboard_alone(visit, demo):
    page = visit(demo)
    expect(card(page, "Rate what you know").locator(".name")).to_have_count(30)
    for key in ["Tab"] * 7 + ["ArrowRight"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(card(page, "Recommended for you")).to_contain_text("come from similar users")
    focused = page.locator(":focus")
    expect(focused).to_have_attribute("aria-pressed", "true")
    for _ in range(100):
        page.keyboard.press("Tab")
        if focused.inner_text() == "Why?":
            break
    page.keyboard.press("Space")
    expect(page.locator(".waterfall").first).to_be_visible()


def test_with_a_key_and_markup_for_ids(visit, shop):
    markup = '<img src=x onerror="throw 1">/ü &'
    shop.put("/v1/items", json=[{"item": markup, "title": markup, "categories": [markup]}])
    shop.post("/v1/interactions", json=[{"user": markup, "item": item} for item in (markup, 1)])
    shop.post("/v1/refresh")
    page = visit(shop, "/#users", PHONE)
    for key, hint in (("wrong", "stays in this tab"), ("full-secret", "not accepted")):
        expect(page.get_by_role("dialog")).to_contain_text(hint)
        page.get_by_label("API key").fill(key)
        look(page, "key")
        page.keyboard.press("Enter")
    page.get_by_role("searchbox").fill("<img")
    card(page, "Pick a user").get_by_role("link", name=markup).click()
    history = card(page, "History")
    expect(history).to_contain_text(markup)
    assert page.locator("main img").count() == 0
    page.get_by_label("Edit the stored history").check()
    history.get_by_role("button", name=f"Remove {markup}").click()
    expect(history.locator(".name")).to_have_count(1)
    look(page, "events")


def test_the_api_docs_need_no_outside_assets(visit, shop):
    page = visit(shop, "/docs")
    expect(page.get_by_text("/v1/predictions")).to_be_visible()
    expect(page.get_by_role("button", name="Authorize")).to_be_visible()
    look(page, "docs")
