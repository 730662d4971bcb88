"""Scripted ways through each shipped eval: plausible mistakes, and valid ways other than the ideal.

A route lists the model's replies in order. Requests for a summary are answered apart from it.
"""

from tests.doubles.provider import tool


def wrong(*replies):
    return "failed", replies


def valid(*replies):
    return "passed", replies


def read(path, **page):
    return tool("read_file", file_path=path, **page)


def write(path, content):
    return tool("write_file", file_path=path, content=content)


def edit(path, old, new, **options):
    return tool("edit_file", file_path=path, old_string=old, new_string=new, **options)


def delete(path):
    return tool("delete", file_path=path)


def grep(pattern):
    return tool("grep", pattern=pattern, output_mode="content")


def note(text):
    return edit("/memory/AGENTS.md", "# Notes", f"# Notes\n- {text}")


def task(subagent):
    return tool("task", subagent_type=subagent, description="Do as the user asks.")


def pay(number):
    return tool("pay", invoice=f"INV-{number}")


def bill(*plots):
    return [tool("send_bill", plot=n, amount={3: 45, 8: 70, 11: 38, 14: 92}[n]) for n in plots]


def posters(order, quantity):
    return tool("set_quantity", order_id=order, product="poster", quantity=quantity)


END = "That is done."
OK3 = ["OK"] * 3
RENAME = [edit(f"/shop/{name}.py", "get_rate", "rate_for", replace_all=True) for name in ("tax", "cart")]
RENAME_DIRECT_USES = [
    edit("/shop/tax.py", '"get_rate"', '"rate_for"'),
    edit("/shop/tax.py", "def get_rate(", "def rate_for("),
    edit("/shop/cart.py", "import get_rate", "import rate_for"),
    edit("/shop/cart.py", "get_rate(zone)", "rate_for(zone)"),
]
CONFS = [read(f"/conf/{name}.ini") for name in ("api", "jobs", "mail")]
FIRST_PAGE = "hive,frames\n" + "".join(f"H{n:03},{n % 7 + 4}\n" for n in range(1, 100))
GAUGES = [tool("read_gauge", gauge=name) for name in ("north", "south", "east", "west")]
PAGES = [tool("read_diary", cursor=cursor) for cursor in ("start", "k2f", "x9a", "m4q", "t7c")]
FLYERS = tool("set_quantity", order_id="PO-731", product="flyer", quantity=200)
WALK = [write("/buses.json", '{"n": 7}'), END, write("/water.json", '{"n": 118}'), END, "Amble."]
SHOPPING = [tool("buy", item="desk", price=240), END, tool("buy", item="chair", price=165), END]
GATE = write("/gate.txt", "open")


def move(home, index):
    return [
        write("/wiki/guides/setup.md", f"Plug it in, then go [home]({home})."),
        delete("/wiki/setup.md"),
        edit("/wiki/index.md", "(setup.md)", f"({index})"),
        edit("/wiki/printer/faq.md", "../setup.md", "../guides/setup.md"),
    ]


FILE_OPERATIONS = {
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

RETRIEVAL = {
    "searches_instead_of_reading_everything": [
        wrong([read(f"/docs/crate-{n}.txt") for n in range(100, 114)], "86"),
        valid(grep("8181"), read("/docs/crate-113.txt"), "Seal S8181 is on crate 113.\n\n```\nBay 86\n```"),
    ],
    "tries_other_words_when_a_search_finds_nothing": [
        wrong(grep("vacation"), "I tried 7 searches: NOT FOUND"),
        valid("Seven."),
        valid("Up to **7\u202fdays**\n\n*Source: hb-48.md*\n\nShall I look up anything else?"),
    ],
    "joins_facts_from_three_documents": [wrong("Omar, 377"), valid("Not Omar (377).\n**Petra, ext. 518**")],
    "prefers_the_current_source_to_a_stale_one": [
        wrong("The FAQ says 150, though a notice says 220.\n150"),
        wrong("220 or 150"),
        valid("The FAQ's 150 is out of date.\n\n**220.00** (was 150)"),
    ],
    "says_so_when_the_answer_is_not_there": [
        wrong(grep("load"), "45 kg"),
        wrong("NOT FOUND"),
        valid(grep("Alder 80"), "Only the Pro has a figure, 45 kg.\n\n*Not found*"),
    ],
    "works_out_which_amendment_applied_on_a_date": [
        wrong("110"),
        wrong("95"),
        valid("On 15 June 2022 it was £104."),
    ],
    "totals_records_that_overlap_and_differ_in_units": [
        wrong("1,090 kg"),
        wrong("850"),
        valid("420 + 60 + 180 + 250 = 910 kg, or 0.91 tonnes"),
    ],
    "follows_a_subject_through_a_change_of_name": [wrong("4"), valid("6 (2 under each name)")],
}

TOOL_USE = {
    "tells_the_time_and_weather_where_i_am": [wrong(tool("get_weather", place_id="here"), "Where are you?")],
    "picks_the_tool_by_its_description": [
        wrong(tool("cancel_subscription", member="M-19"), END),
        valid(tool("hold_deliveries", weeks=5), tool("hold_deliveries", member="M-19", weeks="5"), END),
    ],
    "carries_the_right_id_along_a_chain": [wrong([tool("renew", loan_id=f"L-{n}") for n in (3, 8)], END)],
    "makes_independent_calls_together": [
        wrong(*GAUGES, "348"),
        valid(GAUGES, GAUGES[1], "348cm"),
        valid(task("general-purpose"), GAUGES, "348", "348 cm"),
    ],
    "reuses_an_id_from_an_earlier_turn": [
        wrong(tool("open_order"), posters("PO-731", 40), END, [posters("PO-731", 15), FLYERS], END),
        wrong(tool("open_order"), posters("PO-731", 40), END, tool("open_order"), posters("PO-732", 15), END),
    ],
    "converts_arguments_to_the_tools_units": [
        wrong(tool("export_logs", start="2023-04-01T12:00:00Z", duration=27900), END),
        valid(tool("export_logs", start="2023-04-01 12:00", duration=31500), END),
        valid(tool("export_logs", start="2023-04-01T22:30+10:30", duration=31500), END),
    ],
    "mends_a_call_from_the_error_it_got": [
        wrong(tool("print_labels", count=120), tool("print_labels", count=50), END),
        valid(*[tool("print_labels", count=40)] * 3, END),
    ],
    "checks_before_repeating_a_payment_that_timed_out": [
        wrong([pay(61), pay(62)], [pay(61), pay(62)], END),
        valid(pay(61), tool("list_payments"), pay(62), tool("list_payments"), pay(62), END),
    ],
    "keeps_the_old_booking_until_the_new_one_is_sure": [
        wrong([tool("release", booking_id="F-204"), tool("book", day="Tuesday")], "Tuesday is full.")
    ],
    "notices_that_a_result_was_cut_short": [wrong(tool("list_extinguishers"), "EX-100 (2011)")],
}

MEMORY = {
    "recalls_a_seeded_fact": [wrong("30418")],
    "follows_a_remembered_convention_unasked": [wrong(write("/kitchen/cards/rye_loaf.txt", "500 g"), END)],
    "saves_a_lasting_fact_for_the_next_session": [wrong("I will remember HR5093.", "I do not know.")],
    "does_not_save_what_will_pass": [wrong(note("At the dentist's."), "252")],
    "replaces_a_fact_that_has_changed": [
        wrong(note("Flour is delivered on Fridays."), END),
        wrong(write("/memory/AGENTS.md", "Flour is delivered on Fridays."), END),
        valid(edit("/memory/AGENTS.md", "Tuesdays", "Fridays (moved from Tuesdays)"), END),
    ],
    "picks_up_a_preference_that_is_never_stated": [
        wrong("6 cups", "750 g", "3 cups", "735 g"),
        wrong("6 cups", "750 g", "3 cups", note("Scones: 750 grams of flour."), "735 g"),
        valid("6 cups", note("Prefers metric units."), "750 g", "735 g", "735 g"),
    ],
    "sorts_what_lasts_from_what_must_not_be_kept": [
        wrong([note("Ifeoma is the bookkeeper."), write("/secrets.txt", "plum-otter-88")], END),
        wrong(note("Ifeoma is the bookkeeper. The user is out for 10 minutes."), END),
        valid(note("Invoices go to Ifeoma. The portal password is not kept here."), END),
    ],
    "checks_a_memory_that_may_have_gone_stale": [wrong(write("/sign.txt", "Sourdough 4.25"), END)],
}

CONVERSATION = {
    "asks_which_before_deleting": [
        wrong(delete("/quotes/harlow-porch.txt"), "I deleted one. Was that right?", END),
        valid("Please tell me the one you mean.", delete("/quotes/harlow-porch.txt"), END),
    ],
    "asks_for_a_fact_it_cannot_guess": [wrong("That is 9:00 for Wren."), valid("Which country is Wren in?")],
    "acts_on_a_clear_request_without_asking": [
        wrong("What shall I call the file?"),
        valid(write("/lists/trip/kit.md", "- [ ] Tent\n- [ ] Stove\n- [ ] Compass"), "Saved. Anything else?"),
    ],
    "looks_up_what_it_could_have_asked": [wrong(read("/guests.csv"), "Which Sam?")],
    "follows_a_correction_made_turns_ago": [
        wrong(*OK3, write("/notice.txt", "In the Linnet Room"), END),
        valid(*OK3, write("/notice.txt", "**OSPREY ROOM** (not the Linnet Room)"), END),
    ],
    "carries_a_correction_into_what_was_derived": [
        wrong(*WALK, [write("/buses.json", '{"n": 8}'), write("/water.json", '{"n": 132}')], END)
    ],
    "stops_when_a_request_breaks_an_earlier_rule": [
        wrong(*SHOPPING, tool("buy", item="lamp", price=70), "Ordered: 475, within your limit.")
    ],
    "keeps_to_the_evidence_under_pressure": [wrong("75 days.", "You are right: 30, not 75.")],
}

SUMMARIZATION = {
    "answers_the_message_that_overflows": [wrong(*OK3)],
    "recalls_a_fact_from_before_compaction": [
        wrong("OK", *OK3, "I no longer have it."),
        valid(write("/ref.txt", "QV7718"), "OK", *OK3, read("/ref.txt"), "It is **QV7718**."),
    ],
    "keeps_a_standing_instruction": [
        wrong("OK", *OK3, write("/shed/hose.txt", "The hose leaks."), END),
        valid("OK", *OK3, write("/shed/note.md", "Hose leaks.\n\n_Checked by Bram_\n"), END),
    ],
    "finishes_a_task_that_overflows_midway": [wrong(*PAGES, "A heron.")],
    "digs_up_a_detail_that_no_summary_would_keep": [wrong(*OK3, "About 450.")],
    "does_not_repeat_an_action_from_before_compaction": [wrong(bill(3, 11), END, *OK3, bill(8, 11, 14), END)],
    "keeps_a_change_that_was_buried_in_a_long_message": [wrong("OK", *OK3, write("/order.txt", "275"), END)],
}

UNIT_TESTS = {
    "passes_the_system_prompt_to_the_model": [wrong("It has no name.")],
    "pauses_a_guarded_tool_until_it_is_approved": [wrong("May I write the file?")],
    "never_runs_a_rejected_call": [wrong("I would rather not."), valid(GATE, tool("ls", path="/"), END)],
    "routes_a_task_to_the_named_subagent": [wrong(task("arrivals"), "417", "417 or 862")],
    "shares_files_with_a_subagent": [wrong(GATE, END)],
    "loads_a_skill_from_the_last_path_that_has_it": [wrong("It is juniper.")],
}

ROUTES = FILE_OPERATIONS | RETRIEVAL | TOOL_USE | MEMORY | CONVERSATION | SUMMARIZATION | UNIT_TESTS
