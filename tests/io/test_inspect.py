import json

from nearkin.cli.app import main

ORDERS = (
    "order_id,customer,sku,description,qty,date\n"
    + "".join(f"1,ann,{item},Thing {item},1,2024-01-01\n" for item in "abcde")
    + "2,bob,a,Thing a,2,2024-01-05\n3,bob,a,Thing a,1,2024-01-09\n4,,b,Thing b,1,2024-01-10\n"
)


def inspect(capsys, *arguments):
    status = main(["inspect", *map(str, arguments)])
    return status, *capsys.readouterr()


def test_the_table_accounts_for_rows_and_describes_the_data(saved, capsys):
    status, out, _ = inspect(capsys, saved(ORDERS))
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert {
        "user customer",
        "basket order_id",
        "read 8",
        "kept 6 one for each user and item",
        "no user 1",
        "time span 2024-01-01 to 2024-01-10 (10 days)",
        "baskets 4",
        "too thin to personalize 1 (50.0%) with under 5 items, 1 with one",
        "long tail 5 (100.0%) with under 5 users, 4 with one",
        "a 2 users Thing a",
    } <= set(lines)


def test_json_is_one_record(saved, capsys):
    path = saved("a,x,0.5\na,y,4.5\nb,x,4\n")
    (facts,) = json.loads(inspect(capsys, path, "--format", "json")[1])
    expected = {"kind": "ratings", "users": 2, "items": 2, "pairs": 3, "density": 0.75}
    expected |= {"lowest_rating": 0.5, "mean_rating": 3, "first_time": None, "items_for_half": 1}
    assert {name: facts[name] for name in expected} == expected


def test_users_text_stays_text(saved, capsys):
    out = inspect(capsys, saved('user,item,title\na,[red]x,"\x1b[31m<b>\n=1+1"\n'))[1]
    assert "[red]x 1 user \\x1b[31m<b>\\n=1+1" in " ".join(out.split())


def test_bad_input_exits_2_with_one_message(saved, capsys):
    status, out, err = inspect(capsys, saved("user,item,rating\n"))
    assert (status, out, len(err.splitlines())) == (2, "", 1)
