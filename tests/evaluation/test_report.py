import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import nearkin as nk

MARKUP = "<img src=x onerror=alert(1)>&amp;"
QUIET = "background-networking component-update sync gpu quic"


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET.split()]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser.new_context(offline=True).new_page()
        browser.close()


def test_the_report_opens_offline_and_keeps_text_as_text(ratings, page, tmp_path):
    titles = pl.DataFrame({"item": ratings.items.series, "title": MARKUP})
    result = nk.evaluate(nk.read(ratings, items=titles), {MARKUP: nk.Auto(), "E": nk.EASE()})
    path = tmp_path / "report.html"
    result.save_html(path, result.sweep_k([5, 50]))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    assert requests == [path.as_uri()]
    assert page.locator("img, script").count() == 0
    assert page.locator(".finding strong").all_inner_texts() == [f.claim for f in result.findings]
    for chart in ("nDCG@10", "RMSE", "Diversity", "The long tail"):
        assert page.locator(f"figure[aria-label='{chart}'] svg").first.bounding_box()["height"] > 99
    assert MARKUP in page.locator("figure svg").first.text_content()
    assert page.locator(".user").count() == 5
    assert page.locator("details[open] .user ol li").first.inner_text().startswith(MARKUP)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize(
    ("model", "metrics", "absent"),
    [(nk.Baseline(), "ratings", "The long tail"), (nk.EASE(), "lists", "How many neighbors?")],
)
def test_sections_without_figures_are_left_out(ratings, tmp_path, model, metrics, absent):
    nk.evaluate(ratings, model, metrics=metrics).save_html(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "Models against baselines" in text
    assert absent not in text
