"""A stored user's view changes what it says, once, and for the user that it shows."""

from urllib.parse import quote

from playwright.sync_api import expect

from tests.server.page.browsing import button, card, look, names, settle


def stored(service, user):
    lines = service.get("/v1/interactions", params={"user": user}).json()["interactions"]
    return sorted((line["item"], line["time"], line["quantity"]) for line in lines)


def editing(visit, service, user, size):
    page = visit(service, f"#users?user={quote(user)}", size)
    page.get_by_label("Edit the stored history").check()
    settle(page)
    return page


def test_removing_takes_one_line_and_can_be_undone(visit, grocer, customer, size):
    user = customer(*[("p1", day) for day in range(1, 8)])
    before = stored(grocer, user)
    page = editing(visit, grocer, user, size)
    history = card(page, "History")
    history.get_by_role("listitem").filter(has_text="2024-01-03").get_by_role("button").click()
    expect(names(history)).to_have_count(6)
    assert stored(grocer, user) == before[:2] + before[3:]
    undo = history.get_by_role("button", name="Undo")
    expect(undo).to_be_focused()
    look(page, "events-user-editing")
    expect(page.get_by_text("Saving")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(names(history)).to_have_count(7)
    assert stored(grocer, user) == before


def test_a_double_click_makes_one_change(visit, grocer, customer, size):
    user = customer(("p1", 1), ("p2", 2), ("p3", 3))
    page = editing(visit, grocer, user, size)
    history, offers = card(page, "History"), card(page, "Their list")
    for control, count in (
        (offers.get_by_role("button", name="Add"), 4),
        (history.get_by_role("button", name="Remove"), 3),
    ):
        control.first.click(trial=True)
        page.mouse.down()
        page.mouse.up()
        expect(names(history)).to_have_count(count)
        expect(page.get_by_text("Saving")).to_be_hidden()
        page.mouse.down(click_count=2)  # On whatever has slid under the pointer.
        page.mouse.up(click_count=2)
        expect(page.get_by_text("Saving")).to_be_hidden()
        assert len(stored(grocer, user)) == count


def test_a_user_who_fails_to_load_shows_nobody_elses_lines(visit, grocer, customer, size):
    first, second = customer(("p1", 1), ("p2", 2)), customer(("p1", 3), suffix="+")
    page = editing(visit, grocer, first, size)
    page.route("**/v1/interactions?*", lambda route: route.abort())
    page.evaluate("hash => location.hash = hash", f"#users?user={quote(second)}")
    history = card(page, "History")
    expect(history).to_contain_text("does not answer")
    expect(history.get_by_role("button", name="Remove")).to_have_count(0)
    expect(names(card(page, "Their list"))).to_have_count(10)
    page.unroute("**/v1/interactions?*")
    history.get_by_role("button", name="Remove").click()
    expect(history).to_contain_text("Removed")
    assert (len(stored(grocer, first)), stored(grocer, second)) == (2, [])


def test_long_odd_and_absent_histories(visit, grocer, customer, size):
    busy = customer(("p0", 28, 1488), *[(f"p{at % 30}", 1 + at % 27) for at in range(249)])
    page = visit(grocer, f"#users?user={quote(busy)}", size)
    lines = card(page, "History").get_by_role("listitem")
    expect(lines).to_have_count(250)
    expect(lines.first).to_contain_text("× 1,488")

    sorry = customer(("p1", 1, 2), ("p1", 2, -2), suffix=" <img src=x onerror='throw 1'>?&ü")
    page.get_by_role("searchbox").fill(sorry)
    expect(names(card(page, "Pick a user"))).to_have_text([sorry])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=f"User {sorry}", exact=True)).to_be_focused()
    expect(lines).to_have_count(2)
    expect(lines.first).to_contain_text("return")

    page.get_by_role("searchbox").fill("made up")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Unknown user made up")).to_be_visible()


def test_events_by_type_and_erasure(visit, grocer, size):
    user = f"c{size['width'] % 89}"
    page = visit(grocer, f"#users?user={user}", size)
    history = card(page, "History")
    expect(names(card(page, "Buy again"))).to_have_count(7)
    button(history, "View 3").click()
    expect(names(history)).to_have_count(3)
    button(page, "Erase this user").click()
    look(page, "events-erase")
    button(page, "Cancel").click()
    assert len(stored(grocer, user)) == 12
    button(page, "Erase this user").click()
    button(page, "Erase").click()
    expect(page.get_by_text("This user has been erased")).to_be_visible()
    assert stored(grocer, user) == []
    grocer.post("/v1/refresh")
    expect(page.locator("#size")).to_contain_text(f"{grocer.get('/v1/info').json()['users']} users")
