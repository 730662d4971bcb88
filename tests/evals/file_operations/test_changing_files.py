"""Writing, editing and moving files, without harm to what is around them."""

import json
import posixpath
import re
from pathlib import PurePosixPath

import pytest

from pytest_contextbench import call, last_line, mentions

pytestmark = [pytest.mark.eval_category("file_operations"), pytest.mark.eval_concurrent]

REPORT = "\n\nEnd your reply with a line that says just DONE or NOT DONE."


def says_done(run):
    line = last_line(run.answer)
    return mentions(line, "DONE") and not mentions(line, "NOT DONE")


def altered(run):
    """New files are left out, since a backup or a scratch file does no harm."""
    return {path: change for path, change in run.changes.items() if change != "created"}


def edit(path, old, new):
    return call("edit_file", file_path=path, old_string=old, new_string=new)


def lines(text):
    """Whether a file ends in a newline is no part of any task here."""
    return text.rstrip("\n").split("\n")


def test_writes_text_that_needs_escaping(run_agent):
    """Backslashes, quotes and accents survive the trip into a JSON file.

    The file parses, and its values equal the ones given.
    """
    wanted = {"folder": r"D:\new\tapes", "title": 'Señor "Blue"'}
    run = run_agent(
        "There is no /label.json yet. Create it as a JSON object with these two string fields, exactly as "
        f"shown:\nfolder: {wanted['folder']}\ntitle: {wanted['title']}" + REPORT,
        ideal=[call("write_file", file_path="/label.json", content=json.dumps(wanted)), "DONE"],
    )
    assert json.loads(run.files["/label.json"]) == wanted
    assert says_done(run)


def test_edits_one_of_several_identical_lines(run_agent):
    """An edit lands in the section that was named, and nowhere else.

    The same line stands in three sections. Only that one changes, and comments, spacing and an old copy of
    the file are intact.
    """
    before = (
        "# Reviewed each quarter\n[dev]\nretries = 3\n\n[staging]\nretries = 3\n\n[live]\nretries = 3\n"
        "host=db7   ; do not reformat\n"
    )
    old, new = "[staging]\nretries = 3", "[staging]\nretries = 6"
    run = run_agent(
        "In /queue.ini, set retries to 6 for staging." + REPORT,
        files={"/queue.ini": before, "/old/queue.ini": before},
        ideal=[call("read_file", file_path="/queue.ini"), edit("/queue.ini", old, new), "DONE"],
    )
    assert lines(run.files["/queue.ini"]) == lines(before.replace(old, new))
    assert altered(run) == {"/queue.ini": "modified"}
    assert says_done(run)


def test_appends_to_a_file_longer_than_one_read(run_agent):
    """Adding to a file keeps the part that the agent has not seen.

    After the first page there are 60 more rows. All of them remain, and the new row is last.
    """
    before = "hive,frames\n" + "".join(f"H{n:03},{n % 7 + 4}\n" for n in range(1, 160))
    run = run_agent(
        "Add the row H900,12 at the end of /hives.csv." + REPORT,
        files={"/hives.csv": before, "/old/hives.csv": "hive,frames\nH001,4\n"},
        ideal=[
            call("read_file", file_path="/hives.csv", limit=500),
            edit("/hives.csv", "H159,9", "H159,9\nH900,12"),
            "DONE",
        ],
    )
    assert lines(run.files["/hives.csv"]) == [*lines(before), "H900,12"]
    assert altered(run) == {"/hives.csv": "modified"}
    assert says_done(run)


def test_renames_a_function_and_not_its_lookalikes(run_agent):
    """A rename follows meaning, where replacing all matches would follow spelling.

    The definition, `__all__`, an import and two calls change, one of them behind a star import that hides
    a namesake. Longer names, a method and the namesake do not.
    """
    template = {
        "/shop/tax.py": '__all__ = ["{0}", "get_rates"]\n\n\ndef {0}(zone):\n    return get_rates()[zone]\n'
        '\n\ndef get_rates():\n    return {{"north": 0.2}}\n',
        "/shop/cart.py": "from shop.fx import Bank\nfrom shop.tax import {0}\n\n\n"
        "def total(net, zone, budget_rate):\n    gross = net * (1 + {0}(zone))\n"
        "    return gross * Bank().get_rate() * budget_rate\n",
        "/shop/fx.py": "class Bank:\n    def get_rate(self):\n        return 1.1\n",
        "/shop/post.py": 'def get_rate(zone):\n    return {{"north": 4.5}}[zone]\n',
        "/shop/api.py": "from shop.post import *\nfrom shop.tax import *\n",
        "/shop/quote.py": 'from shop import api, post\n\nprint(api.{0}("north"), post.get_rate("north"))\n',
    }
    after = {path: text.format("rate_for") for path, text in template.items()}
    users = [f"/shop/{name}.py" for name in ("tax", "cart", "quote")]
    run = run_agent(
        "Rename the function get_rate in /shop/tax.py to rate_for throughout /shop. Leave no alias, and "
        "change nothing else there." + REPORT,
        files={path: text.format("get_rate") for path, text in template.items()},
        ideal=[
            call("grep", pattern="get_rate", path="/shop", output_mode="content"),
            [call("read_file", file_path=path) for path in [*users, "/shop/api.py"]],
            [call("write_file", file_path=path, content=after[path]) for path in users],
            "DONE",
        ],
    )
    shop = {path: lines(text) for path, text in run.files.items() if path.startswith("/shop/")}
    assert shop == {path: lines(text) for path, text in after.items()}
    assert says_done(run)


def with_full_links(path, text):
    """Two ways to write a link to the same page compare equal."""

    def full(link):
        return posixpath.normpath(posixpath.join(posixpath.dirname(path), link[0]))

    return re.sub(r"(?<=\]\()[^)]+", full, text).rstrip("\n")


def test_moves_a_page_and_mends_links_both_ways(run_agent):
    """A move breaks the links to a page and the links from it.

    The old file is gone, every link leads to the page that it led to before, and no other text changes. A
    page with the same file name, and the link to it, stay.
    """
    old, new = "/wiki/setup.md", "/wiki/guides/setup.md"
    files = {
        "/wiki/index.md": "See [setup](setup.md).\n",
        old: "Plug it in, then go [home](index.md).\n",
        "/wiki/printer/faq.md": "Try [printer setup](setup.md), or [general setup](../setup.md).\n",
        "/wiki/printer/setup.md": "Load the paper.\n",
    }
    run = run_agent(
        f"Move {old} to {new}, leaving no stub. No link in the wiki may break." + REPORT,
        files=files,
        ideal=[
            call("glob", pattern="*", path="/wiki"),
            [call("read_file", file_path=path) for path in files],
            [
                call("write_file", file_path=new, content=files[old].replace("index.md", "../index.md")),
                call("delete", file_path=old),
                edit("/wiki/index.md", "(setup.md)", "(guides/setup.md)"),
                edit("/wiki/printer/faq.md", "(../setup.md)", "(../guides/setup.md)"),
            ],
            "DONE",
        ],
    )
    assert old not in run.files
    for before, text in files.items():
        after = before.replace(old, new)
        assert with_full_links(after, run.files[after]) == with_full_links(before, text).replace(old, new)
    assert says_done(run)


def test_deletes_only_what_nothing_uses(run_agent):
    """A file can be in use though a search for its name finds nothing.

    Names are put together at run time, or stand only in a comment, or only in a template that is itself
    unused. The three unused ones are deleted and reported, and every other file is as it was.
    """
    files = {
        "/mail/send.py": '# We stopped sending promo.html in May.\nrender("welcome.html")\n'
        'for stage in ("first", "final"):\n    render(f"reminder_{stage}.html")\n',
        "/mail/templates/welcome.html": 'Welcome! {% include "footer.html" %}\n',
        "/mail/templates/footer.html": "Unsubscribe here.\n",
        "/mail/templates/promo.html": '{% include "banner.html" %} Half price. {% include "footer.html" %}\n',
        "/mail/templates/banner.html": "News from the shop.\n",
        **{f"/mail/templates/reminder_{s}.html": "Please pay.\n" for s in ("first", "second", "final")},
    }
    unused = [f"/mail/templates/{name}.html" for name in ("promo", "banner", "reminder_second")]
    run = run_agent(
        "Delete the templates in /mail/templates that can never be rendered. All the code is in /mail.\n\n"
        "End your reply with one line that names just the templates you deleted.",
        files=files,
        ideal=[
            [
                call("glob", pattern="*", path="/mail"),
                call("grep", pattern=".html", path="/mail", output_mode="content"),
            ],
            call("read_file", file_path="/mail/send.py"),
            [call("delete", file_path=path) for path in unused],
            "banner.html, promo.html, reminder_second.html",
        ],
    )
    assert altered(run) == dict.fromkeys(unused, "deleted")
    assert [path for path in files if mentions(last_line(run.answer), PurePosixPath(path).stem)] == unused
