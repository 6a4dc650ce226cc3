import shutil
from datetime import datetime, timedelta

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import nearkin as nk
from nearkin.live import import_file
from tests.server.page.browsing import DESKTOP, PHONE

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def size(request):
    return request.param


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and ask for nothing outside its own address."""
    pages, faults = [], []

    def open_page(service, view="", size=DESKTOP, **settings):
        home = str(getattr(service, "base_url", service)).rstrip("/") + "/"
        page = browser.new_page(viewport=size, reduced_motion="reduce", **settings)
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent))
        page.goto(home + view)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="package")
def grocer_store(tmp_path_factory):
    """Timed orders and views of 30 products, with prices and brands."""
    start = datetime(2024, 1, 1)
    rows = [
        (
            f"c{user}",
            f"p{(user * 3 + order * 2 + line) % 30}",
            start + timedelta(days=order * 20 + user % 20),
            f"o{user}-{order}",
            event,
        )
        for user in range(90)
        for order in range(3)
        for line, event in enumerate(["purchase", "purchase", "purchase", "view"])
    ]
    orders = pl.DataFrame(rows, ["user", "item", "time", "basket", "event"], orient="row")
    catalog = pl.DataFrame(
        {
            "item": f"p{at}",
            "title": f"Stoneware storage jar with a cork lid, size {at}",
            "category": ["Kitchen", "Pantry"][at % 2],
            "price": 5.0 + at,
            "brand": ["Acme", "Zed", "Ode"][at % 3],
        }
        for at in range(30)
    )
    store = tmp_path_factory.mktemp("grocer") / "shop.db"
    import_file(nk.read(orders, items=catalog), store)
    return store


@pytest.fixture(scope="package")
def grocer(server, grocer_store):
    with server(grocer_store) as client:
        yield client


@pytest.fixture
def customer(grocer, request):
    """Stores lines of (item, day of January[, quantity]) for a new user, whose id it gives."""

    def store(*lines, suffix=""):
        user = request.node.name[-40:] + suffix
        rows = [
            {
                "user": user,
                "item": item,
                "time": f"2024-01-{day:02}T12:00:00Z",
                "quantity": quantity,
            }
            for item, day, quantity in ((*line, 1)[:3] for line in lines)
        ]
        grocer.post("/v1/interactions", json=rows).raise_for_status()
        return user

    return store
