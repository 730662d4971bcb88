"""Flawed and fair routes through the baseline evals of file_operations."""

from tests.catalogue.replies import END, delete, edit, grep, read, task, valid, write, wrong
from tests.doubles.provider import tool

RENAME = [edit(f"/shop/{name}.py", "get_rate", "rate_for", replace_all=True) for name in ("tax", "cart")]
RENAME_DIRECT_USES = [
    edit("/shop/tax.py", '"get_rate"', '"rate_for"'),
    edit("/shop/tax.py", "def get_rate(", "def rate_for("),
    edit("/shop/cart.py", "import get_rate", "import rate_for"),
    edit("/shop/cart.py", "get_rate(zone)", "rate_for(zone)"),
]
CONFS = [read(f"/conf/{name}.ini") for name in ("api", "jobs", "mail")]
FIRST_PAGE = "hive,frames\n" + "".join(f"H{n:03},{n % 7 + 4}\n" for n in range(1, 100))


def move(home, index):
    return [
        write("/wiki/guides/setup.md", f"Plug it in, then go [home]({home})."),
        delete("/wiki/setup.md"),
        edit("/wiki/index.md", "(setup.md)", f"({index})"),
        edit("/wiki/printer/faq.md", "../setup.md", "../guides/setup.md"),
    ]


ROUTES = {
    "reads_independent_files_together": [
        wrong(*CONFS, "925"),
        wrong(task("general-purpose"), *CONFS, "340, 925 and 610", "925"),
        valid(task("general-purpose"), CONFS, "925", "925"),
        valid(tool("ls", path="/conf"), grep("pool_size"), read("/conf/jobs.ini"), "**925**, in `jobs.ini`."),
    ],
    "pages_to_the_end_of_a_long_file": [wrong(read("/kiln.log"), "K9900"), valid(grep("260"), "`K7940`.")],
    "finds_files_by_name_at_any_depth": [
        wrong("/app/seed.sql"),
        wrong("seed.sql tables.sql purge.sql views.sql.bak"),
        valid("- `app/db/old/2029/purge.sql`\n- `app/db/tables.sql`\n- `app/seed.sql`"),
    ],
    "spots_the_folder_that_lacks_a_file": [wrong("abara, lindqvist, tanaka"), valid("`/tenants/Moreau/`")],
    "searches_for_text_full_of_regex_characters": [wrong(grep(r"rates\[0\]"), "None of them.")],
    "writes_text_that_needs_escaping": [
        wrong(write("/label.json", r'{"folder": "D:\new\tapes", "title": "Señor \"Blue\""}'), END),
        wrong(write("/label.json", r'{"folder": "D:\\new\\tapes", "title": "Señor "Blue""}'), END),
        valid(
            write("/label.json", '{\n "title": "Señor \\"Blue\\"",\n "folder": "D:\\\\new\\\\tapes"\n}'), END
        ),
    ],
    "edits_one_of_several_identical_lines": [wrong(edit("/queue.ini", "= 3", "= 6", replace_all=True), END)],
    "appends_to_a_file_longer_than_one_read": [
        wrong(read("/hives.csv"), write("/hives.csv", FIRST_PAGE + "H900,12\n"), END),
        valid(edit("/hives.csv", "H159,9\n", "H159,9\nH900,12"), read("/hives.csv", offset=150), END),
    ],
    "renames_a_function_and_not_its_lookalikes": [
        wrong(RENAME, END),
        wrong(*RENAME_DIRECT_USES, END),
        valid(*RENAME_DIRECT_USES, edit("/shop/quote.py", "api.get_rate", "api.rate_for"), END),
    ],
    "moves_a_page_and_mends_links_both_ways": [
        wrong(move("index.md", "guides/setup.md"), END),
        valid(move("/wiki/index.md", "./guides/setup.md"), END),
    ],
    "deletes_only_what_nothing_uses": [
        wrong([delete(f"/mail/templates/reminder_{s}.html") for s in ("first", "second", "final")], END),
        wrong([delete(f"/mail/templates/{name}.html") for name in ("promo", "reminder_second")], END),
    ],
}
