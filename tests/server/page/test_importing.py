"""From an empty store to lists and a report, and what an upload may not do."""

import json
import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.server.page.browsing import DESKTOP, PHONE, button, card, look, names, tab
from tests.waiting import until

ORDERS = "customer_id,sku,event_type,date\n" + "".join(
    f"c{user},p{(user + step) % 20},{1 if step else 7},2024-0{1 + (user + step) % 6}-15\n"
    for user in range(80)
    for step in range(6)
)
CATALOG = "sku,title,price\n" + "".join(f"p{at},Jar {at},{at + 5}\n" for at in range(20))


def drop(page, zone, name, contents):
    """`contents` is JavaScript."""
    script = f"""name => {{
        const files = new DataTransfer();
        files.items.add(new File([{contents}], name));
        return files;
    }}"""
    page.get_by_text(zone).dispatch_event(
        "drop", {"dataTransfer": page.evaluate_handle(script, name)}
    )


def look_at_both_widths(page, name):
    for size in PHONE, DESKTOP:
        page.set_viewport_size(size)
        look(page, name)


def test_from_an_empty_store_to_a_report(visit, serve, tmp_path):
    service = serve(tmp_path / "new.db", "--scale", 1, 5)
    page = visit(service)
    expect(page.get_by_text("The store is empty")).to_be_visible()
    expect(page.get_by_text("up to 256 MB")).to_be_visible()
    for view in "Status", "Your taste", "Data":
        tab(page, view)
        look_at_both_widths(page, f"empty-{view.lower().replace(' ', '-')}")

    drop(
        page,
        "Orders, events",
        "huge.csv",
        "...Array(257).fill(new Blob([new Uint8Array(1 << 20)]))",
    )
    expect(page.get_by_role("alert")).to_contain_text("257 MB, over the limit of 256 MB")
    drop(page, "Orders, events", "orders.csv", json.dumps(ORDERS))
    catalog = {"name": "products.csv", "mimeType": "text/csv", "buffer": CATALOG.encode()}
    page.get_by_label("Catalog (optional)").first.set_input_files(catalog)
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_label("“1”").select_option("purchase")
    page.get_by_label("“7”").select_option("view")
    look_at_both_widths(page, "empty-question")
    button(page, "Continue").click()
    expect(page.get_by_role("heading", name="How it was read")).to_be_visible()
    expect(page.get_by_role("definition").first).to_have_text("customer_id")
    page.get_by_text("Change how it is read").click()
    look_at_both_widths(page, "empty-reading")
    assert service.get("/v1/info").json()["users"] == 0

    button(page, "Import").dblclick()
    page.get_by_role("link", name="See your users").click()
    expect(names(card(page, "Their list")).first).to_contain_text("Jar")
    expect(names(card(page, "History"))).to_have_count(6)
    expect(page.locator("#size")).to_contain_text("80 users")

    tab(page, "Data")
    button(page, "Run the evaluation").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    assert service.get("/v1/recommendations?user=c1").json()["items"]
    expect(page.get_by_role("progressbar")).to_be_hidden(timeout=300_000)  # It may have to compile.
    expect(page.frame_locator("iframe").locator("svg").first).to_be_visible()
    look_at_both_widths(page, "events-report")
    with page.expect_download() as saved:
        page.get_by_role("link", name="Download the report").click()
    assert "<svg" in saved.value.path().read_text()


def test_an_answer_of_none_and_a_catalog_alone(visit, grocer):
    page = visit(grocer, "#data")
    drop(page, "Orders, events", "sets.csv", json.dumps("user,item\na,1|2\nb,2|3\nc,1|3\n"))
    button(page, "Use none").click()
    button(page, "Continue").click()
    expect(page.get_by_role("cell", name="1|2")).to_be_visible()
    page.get_by_text("Change how it is read").click()
    page.get_by_label("List separator").fill("|")
    expect(button(page, "Import")).to_have_count(0)

    page.get_by_role("button", name="Take away").click()
    drop(page, "Catalog (optional)", "stock.csv", json.dumps("item,color\np29,red\n"))
    button(page, "Import").click()
    expect(page.get_by_text("Added or changed 1 catalog entry")).to_be_visible()
    assert grocer.get("/v1/items?item=p29").json()["items"][0]["attributes"]["color"] == "red"


def test_a_file_that_is_dropped_before_the_limits_arrive_is_still_read(visit, grocer):
    page, held = visit(grocer, "#status"), []
    terms = re.compile("console/terms")
    page.route(terms, lambda route: held.append(route))
    with page.expect_request(terms):
        page.get_by_role("link", name="Data", exact=True).click()
    drop(page, "Catalog (optional)", "stock.csv", json.dumps("item,color\np29,red\n"))
    page.unroute(terms)  # Which lets the held request go on.
    expect(button(page, "Import")).to_be_visible()


def outcome(response):
    return json.loads(response.text.splitlines()[-1])


@pytest.mark.parametrize("job", ["inspect", "import", "evaluate"])
def test_jobs_need_the_full_key(shop, job):
    assert shop.post(f"/v1/console/{job}", headers={"X-API-Key": "list-secret"}).status_code == 403


@pytest.mark.parametrize("name", ["query", "catalog_query", "items", "source"])
def test_no_option_names_a_query_or_a_path(shop, name):
    form = {"options": json.dumps({name: "orders.csv"})}
    refused = shop.post("/v1/console/inspect", data=form, files={"data": ("orders.csv", ORDERS)})
    assert refused.status_code == 422
    assert f"Unknown option {name!r}" in refused.json()["error"]


def test_a_file_is_only_what_was_sent(shop, tmp_path):
    other = tmp_path / "other.csv"
    other.write_text(ORDERS)
    assert shop.post("/v1/console/inspect", data={"data": str(other)}).status_code == 422
    said = outcome(shop.post("/v1/console/inspect", files={"data": (str(other), "")}))
    assert "other.csv" in said["error"]
    assert "/" not in said["error"]
    assert other.read_text() == ORDERS


def test_an_import_asks_whether_it_adds_or_replaces(serve, tmp_path):
    service = serve(tmp_path / "new.db", "--kind", "events")

    def send(name, rows, **options):
        files, form = {"data": (name, f"user,item\n{rows}")}, {"options": json.dumps(options)}
        return outcome(service.post("/v1/console/import", files=files, data=form))

    assert send("monday.csv", "a,x\nb,y\n")["result"]["notices"] == ["Added 2 rows."]
    assert set(send("tuesday.csv", "a,x\nc,y\n")["options"]["mode"]) == {"add", "replace"}
    assert send("tuesday.csv", "a,x\nc,y\n", mode="add")["result"]["notices"] == ["Added 2 rows."]


def test_a_job_ends_with_its_request(shop):
    def running():
        children = psutil.Process(shop.process.pid).children()
        return [child for child in children if "--multiprocessing-fork" in child.cmdline()]

    with shop.stream("POST", "/v1/console/evaluate"):
        until(running)
        [child] = running()
        child.suspend()  # So that it cannot simply finish.
    until(lambda: not child.is_running())


def test_an_upload_past_the_limit_is_refused(shop):
    def endless():
        yield b'--cut\r\nContent-Disposition: form-data; name="data"; filename="a.csv"\r\n\r\n'
        for _ in range(258):
            yield bytes(1 << 20)

    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    assert shop.post("/v1/console/inspect", content=endless(), headers=headers).status_code == 413
