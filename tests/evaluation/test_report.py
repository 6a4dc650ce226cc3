import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import nearkin as nk

MARKUP = "<img src=x onerror=alert(1)>&amp;"
QUIET = "background-networking component-update sync gpu quic"
BAD_LABELS = """[...document.querySelectorAll("figure")].flatMap(figure => {
  const labels = [...figure.querySelectorAll("text, .legend li, .estimate > *, .x-title")];
  const boxes = labels.map(label => label.getBoundingClientRect());
  const frame = figure.getBoundingClientRect();
  const meet = (a, b) => a !== b && a.width && b.width
    && a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
  return labels.filter((label, at) => {
    const box = boxes[at];
    return label.textContent && (box.height < 12 || box.left < frame.left
      || box.right > frame.right + 1 || boxes.some(other => meet(box, other)));
  }).map(label => label.textContent);
})"""


@pytest.fixture(scope="module")
def report(ratings, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "orders.csv"
    rows = ratings.to_frame().rename({"value": "rating"})
    path.write_text(rows.write_csv() + "1,,3,\n")
    return nk.evaluate(path, {"A long name " * 6: nk.Auto()}).to_html()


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
        assert page.locator(f"figure[aria-label^='{chart}']").first.bounding_box()["height"] > 99
    assert MARKUP in page.locator("figure").first.text_content()
    assert page.locator(".user").count() == 5
    assert page.locator("details[open] .user ol li").first.inner_text().startswith(MARKUP)


@pytest.mark.parametrize("font", ["monospace", "serif"])
@pytest.mark.parametrize("width", [390, 1200])
def test_charts_are_whole_and_legible_at_any_width_in_any_font(report, page, width, font):
    page.set_viewport_size({"width": width, "height": 800})
    page.set_content(report)
    page.add_style_tag(content=f"body {{ font-family: {font} }}")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("figure text").count() > 50
    assert page.evaluate(BAD_LABELS) == []


def test_legends_show_each_line_as_it_is_drawn(report, page):
    page.set_content(report)
    tail = page.locator("figure[aria-label='The long tail']")
    styles = "all => all.map(e => getComputedStyle(e)).map(s => [s.stroke, s.strokeDasharray])"
    legend = tail.locator(".legend line").evaluate_all(styles)
    assert legend == tail.locator("polyline").evaluate_all(styles)[::-1]
    assert [dashes != "none" for _, dashes in legend] == [False, False, False, True]


def test_the_report_stands_alone(report):
    text = report.partition("<main>")[2]
    assert "orders.csv" in text
    assert "Skipped 1 of 12,001 rows" in text
    verdict = text.index('class="finding')
    assert text.index("default model") < verdict
    assert text.index("more credit near the top") < verdict


@pytest.mark.parametrize(
    ("model", "metrics", "absent"),
    [(nk.Baseline(), "ratings", "The long tail"), (nk.EASE(), "lists", "How many neighbors?")],
)
def test_sections_without_figures_are_left_out(ratings, tmp_path, model, metrics, absent):
    nk.evaluate(ratings, model, metrics=metrics).save_html(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "Models against baselines" in text
    assert absent not in text
