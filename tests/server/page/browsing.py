"""What the page's tests share. Set NEARKIN_SCREENSHOTS to a folder to keep pictures."""

import os
from pathlib import Path

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 780}
# The report's frame runs no scripts, so axe cannot enter it.
VIOLATIONS = """async () => {
    const { violations } = await axe.run({ iframes: false, resultTypes: ["violations"] });
    return violations.flatMap(({ help, nodes }) => nodes.map(({ html }) => `${help}: ${html}`));
}"""

expect.set_options(timeout=30_000)


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def names(within):
    """The names of the rows that show."""
    return within.locator(".name:visible")


def tab(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def settle(page):
    expect(page.locator("nav a, dialog").first).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def look(page, name):
    """The view must fit the window's width, and pass axe's checks."""
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "Too wide."
    if folder := os.environ.get("NEARKIN_SCREENSHOTS"):
        Path(folder).mkdir(exist_ok=True)
        width = page.viewport_size["width"]
        page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True)
    if page.evaluate("!window.axe"):
        page.evaluate(AXE_SCRIPT)
    violations = page.evaluate(VIOLATIONS)
    assert not violations, violations
