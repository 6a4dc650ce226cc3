"""The page says when the service is away, shows nothing old as current, and recovers by itself."""

import signal

from playwright.sync_api import expect

from tests.server.page.browsing import DESKTOP, PHONE, card, look, names, settle, tab
from tests.server.processes import free_port


def test_a_restart_with_and_without_a_proxy(visit, server, grocer_store, proxy):
    port = free_port()
    caddy = proxy(f"handle_path /shop/* {{\nreverse_proxy 127.0.0.1:{port}\n}}")
    prefixed = str(caddy.base_url.join("/shop"))
    with server(grocer_store, "--port", port) as direct:
        routes = {prefixed: "HTTP 502", direct: "does not answer"}
        pages = {
            visit(to, size=size): said for to, said in routes.items() for size in (DESKTOP, PHONE)
        }
        for page in pages:
            expect(names(card(page, "Recommended for you"))).to_have_count(10)
    for page, said in pages.items():
        offers = card(page, "Recommended for you")
        offers.get_by_label("Category").select_option("Pantry")
        expect(offers).to_contain_text(said)
        expect(names(offers)).to_have_count(0)
        tab(page, "Users")
        expect(card(page, "Pick a user")).to_contain_text(said)
        expect(page.get_by_role("alert")).to_contain_text("out of date")
    look(page, "outage")
    with server(grocer_store, "--port", port):
        for page in pages:
            expect(names(card(page, "Their list"))).to_have_count(10)
            expect(page.get_by_role("alert")).to_have_count(0)
            tab(page, "Your taste")
            expect(names(card(page, "Recommended for you")).first).to_be_visible()


def test_a_service_that_hangs(visit, grocer, size):
    page = visit(grocer, "#users?user=c1", size)
    settle(page)
    offers = card(page, "Their list")
    page.clock.install()
    grocer.process.send_signal(signal.SIGSTOP)
    try:
        offers.get_by_label("Category").select_option("Pantry")
        expect(offers).to_contain_text("Waiting for the service")
        page.evaluate("location.hash = '#users?user=c2'")
        expect(card(page, "History")).to_contain_text("Loading")
        expect(names(card(page, "History"))).to_have_count(0)
        page.clock.fast_forward(20_000)
        expect(offers).to_contain_text("does not answer")
    finally:
        grocer.process.send_signal(signal.SIGCONT)
    page.clock.fast_forward(2_000)
    expect(names(offers).first).to_be_visible()
