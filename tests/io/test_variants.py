"""Files as people save them give the clean file's result."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter

import nearkin as nk
from nearkin.io.formats import streams
from nearkin.io.reading import read_catalog

RATINGS = [
    ["userId", "movieId", "rating", "timestamp"],
    ["1", "007", "4.5", "1706715000"],
    ["1", "7", "3", "1706801400"],
    ["Zoë", "7", "0.5", "1707233400"],
    ["NA", "null", "5", "1709220600"],
]
ORDERS = [
    ["InvoiceNo", "StockCode", "Description", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID"],
    ["501", "A1", "Mug, café", "6", "2024-01-31 15:30:00", "2.55", "17"],
    ["501", "B2", '7" pan', "1200", "2024-01-31 15:30:00", "10.5", "17"],
    ["502", "A1", "Mug, café", "2", "2024-02-01 09:05:00", "2.55", ""],
    ["C503", "A1", "damaged", "-2", "2024-02-06 00:10:00", "2.55", "17"],
    ["504", "B2", '7" pan', "1", "2024-02-29 12:00:00", "10.5", "18"],
]
CATALOG = [
    ["movieId", "title", "genres"],
    ["007", "Café, The (1999)", "Drama|Crime"],
    ["7", 'A "Good" Day; Really', "Drama"],
    ["8", "Plain", ""],
]


def at(*parts):
    return datetime(2024, *parts, tzinfo=UTC)


def check_ratings(path, **options):
    data = nk.read(path, **options)
    assert (data.kind, data.scale) == ("ratings", (0.5, 5))
    assert data.to_frame().rows() == [
        ("1", "7", 3, at(2, 1, 15, 30)),
        ("1", "007", 4.5, at(1, 31, 15, 30)),
        ("NA", "null", 5, at(2, 29, 15, 30)),
        ("Zoë", "7", 0.5, at(2, 6, 15, 30)),
    ]
    assert (data.report.rows_read, data.report.rows_kept) == (4, 4)


def check_orders(path, **options):
    data = nk.read(path, **options)
    assert data.kind == "events"
    assert data.to_frame().rows() == [
        ("17", "A1", 4, at(2, 6, 0, 10)),
        ("17", "B2", 1200, at(1, 31, 15, 30)),
        ("18", "B2", 1, at(2, 29, 12)),
    ]
    assert data.log.baskets.take(data.log.basket).to_list() == ["501", "501", "502", "C503", "504"]
    assert data.catalog.frame["title"].to_list() == ["Mug, café", '7" pan']
    assert (data.report.rows_merged, data.report.skipped) == (1, {"no user": 1})


def check_catalog(path, **options):
    assert read_catalog(path, **options).frame.rows() == [
        ("007", "Café, The (1999)", ["Drama", "Crime"], None),
        ("7", 'A "Good" Day; Really', ["Drama"], None),
        ("8", "Plain", [], None),
    ]


def text(rows, separator=",", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def loosely(rows, separator):
    def cell(value):
        return text([[value]]).strip() if "," in value or '"' in value else value

    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def decimal_commas(rows):
    return [[c.replace(".", ",") if c.replace(".", "").isdigit() else c for c in r] for r in rows]


def workbook(rows, before=()):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name in before:
            book.add_worksheet(name).write(0, 0, "Read me")
        sheet = book.add_worksheet("Rows")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, [typed(cell) for cell in row])
    return out.getvalue()


def typed(cell):
    if cell.startswith("2024-"):
        return datetime.fromisoformat(cell)
    try:
        return json.loads(cell) or cell
    except ValueError:
        return cell or None


def objects(rows):
    return [{k: v or None for k, v in zip(rows[0], row, strict=True)} for row in rows[1:]]


def parquet(rows):
    out = io.BytesIO()
    pl.DataFrame(objects(rows)).write_parquet(out)
    return out.getvalue()


VARIANTS = {
    "clean": text,
    "semicolons": lambda rows: text(rows, ";"),
    "decimal commas": lambda rows: text(decimal_commas(rows), ";"),
    "quoted decimal commas": lambda rows: text(decimal_commas(rows)),
    "tabs": lambda rows: text(rows, "\t"),
    "tabs without quoting": lambda rows: "\n".join(map("\t".join, rows)),
    "bars": lambda rows: text(rows, "|"),
    "spaces": lambda rows: text(rows, " ", quoting=csv.QUOTE_ALL),
    "colons": lambda rows: "\n".join(map("::".join, rows)),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "backslashes": lambda r: text(r, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "space after separator": lambda rows: loosely(rows, ", "),
    "spaces around separator": lambda rows: loosely(rows, " , "),
    "crlf": lambda rows: text(rows, lineterminator="\r\n"),
    "cr": lambda rows: text(rows, lineterminator="\r"),
    "no final newline": lambda rows: text(rows).rstrip(),
    "bom": lambda rows: text(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: text(rows, "\t", lineterminator="\r\n").encode("utf-16"),
    "cp1252": lambda rows: text(rows).encode("cp1252"),
    "title": lambda rows: "Export, March; final\n\n" + text(rows),
    "padded title": lambda rows: text([["Export"] + [""] * (len(rows[0]) - 1), *rows]),
    "details above": lambda rows: "# Date: 2024-03-01\nRows,4\n" + text(rows),
    "excel's hint": lambda rows: "sep=;\n" + text(rows, ";"),
    "blank rows": lambda rows: "\n" + text(rows[:2]) + "\n  \n,,\n" + text(rows[2:]) + ",,\n\n",
    "code fence": lambda rows: f"```csv\n{text(rows)}```\n",
    "two files joined": lambda rows: text(rows[:2]) + "\ufeff" + text(rows[:1] + rows[2:]),
    "trailing separator": lambda rows: text([[*row, ""] for row in rows]),
    "trailing separator on data": lambda rows: text(rows[:1] + [[*row, ""] for row in rows[1:]]),
    "index column": lambda rows: text([[at or "", *row] for at, row in enumerate(rows)]),
    "header case": lambda rows: text([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "column order": lambda rows: text([row[::-1] for row in rows]),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "xlsx": workbook,
    "xlsx with title": lambda rows: workbook([[], ["Export"], [], *rows[:2], [], *rows[2:]]),
    "xlsx after a cover": lambda rows: workbook(rows, before=["Cover"]),
    "json lines": lambda rows: "\n\n".join(map(json.dumps, objects(rows))),
    "json list": lambda rows: json.dumps(objects(rows), indent=2),
    "parquet": parquet,
    "gzipped parquet": lambda rows: gzip.compress(parquet(rows)),
}
SAMPLES = {
    "ratings": (RATINGS, check_ratings),
    "orders": (ORDERS, check_orders),
    "catalog": (CATALOG, check_catalog),
}


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(saved, sample, variant):
    rows, check = SAMPLES[sample]
    check(saved(VARIANTS[variant](rows)))


@pytest.mark.parametrize("variant", ["clean", "crlf", "utf-16", "cp1252", "backslashes", "gzip"])
def test_the_result_does_not_depend_on_where_blocks_end(saved, monkeypatch, variant):
    rows = [["user", "item", "title"]]
    rows += [
        [f"u{n % 7}", f"{n:03}", f'Thé "{n}",\nline two' if n > 40 else "x"] for n in range(90)
    ]
    path = saved(VARIANTS[variant](rows) if variant != "backslashes" else loosely(rows, " , "))
    for size in range(300, 330, 2):
        monkeypatch.setattr(streams, "CHUNK_BYTES", size)
        data = nk.read(path)
        assert data.log.to_frame().select("user", "item").rows() == [tuple(r[:2]) for r in rows[1:]]
        assert data.catalog.frame["title"].to_list() == [row[2] for row in rows[1:]]


@pytest.mark.parametrize("variant", ["clean", "tabs", "colons", "decimal commas", "xlsx", "title"])
def test_without_a_header_the_order_is_user_item_rating_time(saved, variant):
    check_ratings(saved(VARIANTS[variant](RATINGS[1:])))


@pytest.mark.parametrize("variant", ["clean", "tabs", "colons", "semicolons"])
def test_without_a_header_a_catalog_is_item_title_categories(saved, variant):
    check_catalog(saved(VARIANTS[variant](CATALOG[1:])))


@pytest.mark.parametrize("content", ["a1,Book,A|B|C\na2,Up,A|B|D\n", "a1::Book::A|B|C, or D\n"])
def test_titles_and_categories_are_no_header_or_separator(saved, content):
    assert read_catalog(saved(content)).title("a1") == "Book"


def test_a_nul_does_not_upset_the_choice_of_separator(saved):
    assert len(nk.read(saved("1;a\0;4,5\n2;b;3,5\n"))) == 2


def test_a_row_of_totals_is_counted_and_left_out(saved):
    data = nk.read(saved("user,item,rating\n1,10,4\n2,20,5\nTotal,30,9\n\n"))
    assert (len(data), data.scale, data.report.skipped) == (2, (1, 5), {"totals": 1})


def test_a_lone_quote_is_text_between_tabs(saved):
    titles = read_catalog(saved('item\ttitle\n1\t"Open\n2\tShut\n3\t"A" b\n')).frame["title"]
    assert titles.to_list() == ['"Open', "Shut", '"A" b']


def test_a_category_has_one_spelling(saved):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Drama")
    names = ["Drama", "Drama", "DRAMA", "Drama.", wide, " drama | Drama"]
    catalog = read_catalog(saved(text([["item", "genres"], *enumerate(names)])))
    assert catalog.frame["categories"].to_list() == [["Drama"]] * 6


def test_titles_have_one_spelling_of_accents_and_spaces(saved):
    assert read_catalog(saved("item,title\n1,Le\xa0Cafe\u0301\n")).title(1) == "Le Caf\xe9"


def test_encoding_overrides(saved):
    path = saved(text([["user", "item"], ["Юлия", "чай"]]).encode("cp1251"))
    assert "Windows-1252" in nk.read(path).report.notices[0]
    assert nk.read(path, encoding="cp1251").to_frame().row(0) == ("Юлия", "чай", 1)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1.2e3", 1200),
        ("1,200.5", 1200.5),
        ("1.200,5", 1200.5),
        ("1,200,000", 1_200_000),
        ("1 200", 1200),
        ("1'200", 1200),
        ("0,250", 0.25),
        ("\uff11\uff12", 12),
        (" +3 ", 3),
        ("−2", -2),
        ("(2)", -2),
        ("2-", -2),
    ],
)
def test_spellings_of_numbers(saved, cell, value):
    data = nk.read(saved(f'user,item,qty\na,x,5\nb,x,"{cell}"\n'))
    assert data.log.value.tolist() == [5, value]


@pytest.mark.parametrize(("separator", "cell"), [(",", '"1,200"'), (";", "1.200"), (";", "1,200")])
def test_a_mark_before_three_digits_needs_evidence(saved, separator, cell):
    def file(price):
        return saved(f"user;item;qty;price\na;x;{cell};{price}\n".replace(";", separator))

    mark, other = (",", ".") if "," in cell else (".", ",")
    with pytest.raises(nk.NearkinError, match=r"line 2: .* decimals or thousands.*decimal="):
        nk.read(file("3"))
    assert nk.read(file("3"), decimal=mark).log.value[0] == 1.2
    assert nk.read(file("3"), decimal=other).log.value[0] == 1200
    assert nk.read(file(f'"2{other}55"')).log.value[0] == 1200
