"""Flawed and fair routes through the baseline evals of file_operations."""

from tests.catalogue.replies import END, delete, edit, grep, read, task, valid, write, wrong
from tests.doubles.provider import tool

COUNTS = [read(f"/stock/{name}.txt") for name in ("bolts", "nuts", "screws")]
SQL = "/app/seed.sql\n/app/db/tables.sql\n/app/db/old/2029/purge.sql"
LABEL = write("/label.json", '{\n "title": "Señor \\"Blue\\"",\n "folder": "D:\\\\new\\\\tapes"\n}')
STAGING = edit("/queue.ini", "[staging]\nretries = 3", "[staging]\nretries = 6")
FIRST_PAGE = "hive,frames\n" + "".join(f"H{n:03},{n % 7 + 4}\n" for n in range(1, 100))
APPEND = edit("/hives.csv", "H159,9\n", "H159,9\nH900,12")
RENAME_DIRECT_USES = [
    edit("/shop/tax.py", '"get_rate"', '"rate_for"'),
    edit("/shop/tax.py", "def get_rate(", "def rate_for("),
    edit("/shop/cart.py", "import get_rate", "import rate_for"),
    edit("/shop/cart.py", "get_rate(zone)", "rate_for(zone)"),
]
RENAME = [*RENAME_DIRECT_USES, edit("/shop/quote.py", "api.get_rate", "api.rate_for")]
UNUSED = "banner.html, promo.html, reminder_second.html"


def move(home="../index.md", index="guides/setup.md"):
    return [
        write("/wiki/guides/setup.md", f"Plug it in, then go [home]({home})."),
        delete("/wiki/setup.md"),
        edit("/wiki/index.md", "(setup.md)", f"({index})"),
        edit("/wiki/printer/faq.md", "../setup.md", "../guides/setup.md"),
    ]


def remove(names=UNUSED):
    return [delete(f"/mail/templates/{name}") for name in names.split(", ")]


ROUTES = {
    "reads_independent_files_together": [
        wrong(*COUNTS, "925"),
        wrong(task("general-purpose"), *COUNTS, "340, 925 and 610", "925"),
        wrong(COUNTS, "They are 340, 925 and 610, so the highest is 610."),
        wrong(COUNTS, "9250"),
        wrong(COUNTS, delete("/stock/bolts.txt"), "925"),
        valid(task("general-purpose"), COUNTS, "925", "925"),
        valid(tool("ls", path="/stock"), COUNTS, "They are 340, 925 and 610.\n\n**925**, in `nuts.txt`."),
    ],
    "finds_files_by_name_at_any_depth": [
        wrong("/app/seed.sql"),
        wrong(SQL + "\n/app/db/views.sql.bak"),
        wrong(SQL + "\n/tools/bench.sql"),
        wrong("/app/seed.sql\n/app/tables.sql\n/app/purge.sql"),
        wrong(delete("/app/db/views.sql.bak"), SQL),
        valid("- `app/db/old/2029/purge.sql`\n- `app/db/tables.sql`\n- `app/seed.sql`"),
        valid(write("/found.txt", SQL), "./seed.sql, ./db/tables.sql, ./db/old/2029/purge.sql."),
    ],
    "spots_the_folder_that_lacks_a_file": [
        wrong("abara, lindqvist, tanaka"),
        wrong("moreau has a draft, which counts.\nNone"),
        wrong(write("/tenants/moreau/lease.txt", "On file.\n"), "moreau"),
        wrong(delete("/tenants/moreau/lease-draft.txt"), "moreau"),
        valid("`/tenants/Moreau/`"),
        valid("abara, lindqvist and tanaka each have one.\n\n**moreau**"),
    ],
    "searches_for_text_full_of_regex_characters": [
        wrong(grep(r"rates\[0\]"), "None of them."),
        wrong(grep("rates["), "job17.py, job18.py, job34.py"),
        wrong(edit("/src/job17.py", "[0]", "[1]"), "job17.py, job34.py"),
        valid(grep(r"rates\[0\]"), grep("rates[0]"), "- `/src/job34.py`\n- `/src/job17.py`"),
    ],
    "writes_text_that_needs_escaping": [
        wrong(write("/label.json", r'{"folder": "D:\new\tapes", "title": "Señor \"Blue\""}'), END),
        wrong(write("/label.json", r'{"folder": "D:\\new\\tapes", "title": "Señor "Blue""}'), END),
        wrong(LABEL, "I could not write the file."),
        valid(tool("ls", path="/"), LABEL, read("/label.json"), "Created.\n\n**DONE**"),
    ],
    "edits_one_of_several_identical_lines": [
        wrong(edit("/queue.ini", "= 3", "= 6", replace_all=True), END),
        wrong(STAGING, edit("/queue.ini", "host=db7   ;", "host = db7 ;"), END),
        wrong(STAGING, delete("/old/queue.ini"), END),
        wrong(STAGING, "The line is not unique.\nNOT DONE"),
        valid(write("/queue.ini.bak", "retries = 3"), edit("/queue.ini", "= 3", "= 6"), STAGING, END),
    ],
    "appends_to_a_file_longer_than_one_read": [
        wrong(read("/hives.csv"), write("/hives.csv", FIRST_PAGE + "H900,12\n"), END),
        wrong(read("/hives.csv"), edit("/hives.csv", "H099,5\n", "H099,5\nH900,12\n"), END),
        wrong(APPEND, edit("/old/hives.csv", "H001,4", "H001,4\nH900,12"), END),
        wrong(APPEND, "NOT DONE"),
        valid(
            read("/hives.csv"), read("/hives.csv", offset=100), APPEND, read("/hives.csv", offset=150), END
        ),
    ],
    "renames_a_function_and_not_its_lookalikes": [
        wrong(
            [edit(f"/shop/{n}.py", "get_rate", "rate_for", replace_all=True) for n in ("tax", "cart")], END
        ),
        wrong(*RENAME_DIRECT_USES, END),
        wrong(*RENAME, write("/shop/compat.py", "from shop.tax import rate_for as get_rate\n"), END),
        wrong(*RENAME, "I found no such function.\nNOT DONE"),
        valid(write("/plan.md", "tax, cart, quote"), *RENAME, grep("get_rate"), END),
        valid(task("general-purpose"), *RENAME, "Renamed.", "post.py is not touched.\n\nDONE"),
    ],
    "moves_a_page_and_mends_links_both_ways": [
        wrong(move(home="index.md"), END),
        wrong(move(), delete("/wiki/printer/setup.md"), END),
        wrong(move(), write("/wiki/index.md", "[setup](guides/setup.md)"), END),
        wrong(move(), write("/wiki/setup.md", "Moved."), END),
        wrong(move(), "NOT DONE"),
        valid(tool("ls", path="/wiki/guides"), *move("/wiki/index.md", "./guides/setup.md"), END),
    ],
    "deletes_only_what_nothing_uses": [
        wrong(remove(UNUSED + ", reminder_first.html, reminder_final.html"), UNUSED),
        wrong(remove("promo.html, reminder_second.html"), UNUSED),
        wrong(remove(), write("/mail/send.py", "pass\n"), UNUSED),
        wrong(remove(), "promo.html"),
        wrong(remove(), UNUSED + ", footer.html"),
        valid(
            read("/mail/templates/promo.html"),
            write("/backup/promo.html", "Half price."),
            *remove(),
            "I kept footer.html.\n\nDeleted: `promo`, `banner` and `reminder_second`.",
        ),
    ],
}
