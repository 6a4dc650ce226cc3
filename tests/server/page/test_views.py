"""The views as a visitor and an operator use them."""

import re

from playwright.sync_api import expect

from tests.server.page.browsing import button, card, look, names, settle, tab


def test_a_visitors_ratings(visit, demo, size):
    page = visit(demo, size=size)
    offers, search = card(page, "Recommended for you"), card(page, "Rate what you know")
    mine = names(card(page, "Your ratings"))
    expect(offers).to_contain_text("Nothing personal yet")
    films = demo.get("/v1/items?n=1000").json()["items"]
    titles = [film["title"] for film in films if film["categories"] == ["Science Fiction"]][:3]
    for count, title in enumerate(titles, 1):
        search.get_by_role("searchbox").fill(title.lower())
        expect(names(search).first).to_have_text(title)
        button(search, f"Rate {title} 5").dblclick()
        expect(mine).to_have_count(count)
    page.reload()
    expect(mine).to_have_text(titles[::-1])
    expect(offers).to_contain_text("follow from your history")
    offers.get_by_role("button", name="Why").first.click()
    expect(offers.get_by_role("table")).to_have_count(2)
    look(page, "ratings-taste")

    search.get_by_role("searchbox").fill("the")
    offers.get_by_label("Category").select_option("Comedy")
    button(page, "Start over").click()
    expect(mine).to_have_count(0)
    expect(search.get_by_role("searchbox")).to_be_empty()
    expect(offers.get_by_label("Category")).to_have_value("")
    expect(offers).to_contain_text("Nothing personal yet")


def test_by_keyboard_alone(visit, demo, size):
    page = visit(demo, size=size)
    settle(page)
    offers, focused = card(page, "Recommended for you"), page.locator(":focus")
    for key in "Tab", "Enter", "Tab", "Tab", *["ArrowRight"] * 4:
        page.keyboard.press(key)
    first = names(offers).first.inner_text()
    expect(focused).to_have_accessible_name(f"Rate {first} 5")
    page.keyboard.press("Enter")
    expect(offers).to_contain_text("follow from your history")
    expect(focused).to_have_accessible_name(f"Rate {names(offers).first.inner_text()} 5")

    search = card(page, "Rate what you know")
    search.get_by_role("searchbox").focus()
    for key in "Tab", "ArrowDown":
        page.keyboard.press(key)
    expect(names(search).nth(1)).to_be_focused()
    for key in "Tab", "Tab":
        page.keyboard.press(key)
    expect(button(page, "Start over")).to_be_focused()


def test_why_speaks_of_a_user_to_the_operator(visit, demo, size):
    page = visit(demo, "#users", size)
    offers = card(page, "Their list")
    offers.get_by_role("button", name="Why").first.click()
    signals, rating = offers.get_by_role("table").first, offers.get_by_role("table").last
    expect(signals).to_contain_text(re.compile("they|their"))
    assert not re.search(r"\byour?s?\b", offers.inner_text())
    for table in signals, rating:
        labels = table.get_by_role("rowheader").all_inner_texts()
        assert len(set(labels)) == len(labels)
    assert offers.locator("th, .amount").evaluate_all(
        "cells => cells.every(cell => cell.scrollWidth <= cell.clientWidth)"
    )
    look(page, "ratings-user")


def test_searching_and_going_back(visit, demo, size):
    films = [
        {"item": 9001, "title": "WALL·E (2008)"},
        {"item": 9002, "title": "Dark Knight, The (2008)"},
    ]
    demo.put("/v1/items", json=films)
    page = visit(demo, size=size)
    tab(page, "Items")
    heading, alike = page.locator(".subject"), names(card(page, "Items like it"))
    expect(alike).to_have_count(12)
    look(page, "ratings-item")
    earlier, later = heading.inner_text(), alike.first.inner_text()
    alike.first.click()
    expect(heading).to_have_text(later)
    page.go_back()
    expect(heading).to_have_text(earlier)
    for text, film in zip(["wall-e", "the dark knight"], films, strict=True):
        page.get_by_role("searchbox").fill(text)
        page.keyboard.press("Enter")
        expect(heading).to_have_text(film["title"])
    page.evaluate("location.hash = '#items?item=made+up'")
    expect(heading).to_have_text("Unknown item made up")


def test_a_product_and_its_availability(visit, grocer, size):
    page = visit(grocer, "#items?item=p4", size)
    expect(page.get_by_role("definition")).to_contain_text(["p4", "Kitchen", "9", "Zed"])
    expect(names(card(page, "Bought with it")).first).to_be_visible()
    match = (
        card(page, "Pick an item")
        .get_by_role("listitem")
        .filter(has_text=re.compile(r"size 4(?!\d)"))
    )
    button(page, "Mark as unavailable").dblclick()
    expect(match).to_contain_text("unavailable")
    assert not grocer.get("/v1/items?item=p4").json()["items"][0]["available"]
    look(page, "events-item")
    button(page, "Mark as available").press("Enter")
    expect(match).not_to_contain_text("unavailable")


def test_rules_on_a_list(visit, grocer, size):
    page = visit(grocer, "#users?user=c7", size)
    offers = card(page, "Their list")

    def apply(rule, field, text):
        offers.get_by_role("combobox", name="Rule").select_option(label=rule)
        offers.get_by_label(field, exact=True).fill(text)
        button(offers, "Apply").click()

    button(offers, "Rules").click()
    apply("Only where", "Condition", "prise<=9")
    expect(offers).to_contain_text("Did you mean 'price'")
    expect(names(offers)).to_have_count(0)
    offers.get_by_role("button", name="Remove the rule").click()
    apply("Only where", "Condition", "price<=20")
    apply("Cap", "Attribute", "brand")
    apply("Boost", "Condition", "brand=Acme")
    apply("Pin", "Item", "p10")
    rules = {"where": "price<=20", "cap": "brand:2", "boost": "brand=Acme:1.5", "pin": "p10"}
    right = grocer.get("/v1/recommendations", params={"user": "c7", **rules}).json()["items"]
    expect(names(offers)).to_have_text([entry["title"] for entry in right])
    expect(offers.get_by_role("listitem").first).to_contain_text("pinned")
    offers.get_by_role("button", name="Why").nth(1).click()
    expect(offers.get_by_role("table")).to_be_visible()
    look(page, "events-user-rules")


def test_the_other_views(visit, demo, grocer, size):
    for kind, service, colors in ("ratings", demo, "light"), ("events", grocer, "dark"):
        page = visit(service, size=size, color_scheme=colors)
        for view, region in {
            "Your taste": "Recommended for you",
            "Trends": "Trending",
            "Data": "Import",
            "Status": "Signals",
        }.items():
            tab(page, view)
            expect(card(page, region)).to_be_visible()
            look(page, f"{kind}-{view.lower().replace(' ', '-')}")
        weights = service.get("/v1/status").json()["weights"]
        expect(card(page, "Signals").get_by_role("list").first.locator("li")).to_have_count(
            len(weights)
        )
        expect(card(page, "Fallbacks")).to_contain_text("were fallbacks")


def test_the_status_follows_a_failure(visit, grocer):
    page = visit(grocer, "#status")
    expect(card(page, "Health")).to_contain_text("Nothing is failing")
    failing = grocer.get("/v1/status").json() | {"write_error": "The disk is full."}
    page.route("**/v1/status?*", lambda route: route.fulfill(json=failing))
    expect(card(page, "Health")).to_contain_text("Writes are failing: The disk is full.")


def test_keys(visit, shop, size):
    page = visit(shop, "#users", size)
    look(page, "key")
    button(page, "Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    button(page, "Enter the key").click()
    for key, outcome in ("wrong", "not accepted"), ("list-secret", "needs the full key"):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()
    tab(page, "Your taste")
    card(page, "Recommended for you").get_by_role("button", name="Why").first.click()
    expect(page.get_by_role("table")).to_be_visible()
    button(page, "Key").click()
    button(page, "Forget the key").click()
    expect(button(page, "Enter the key")).to_be_attached()
    assert page.evaluate("sessionStorage.length") == 0


def test_the_api_docs_need_no_outside_assets(visit, shop):
    page = visit(shop, "docs")
    expect(page.get_by_text("/v1/predictions")).to_be_visible()
    expect(button(page, "Authorize")).to_be_visible()
