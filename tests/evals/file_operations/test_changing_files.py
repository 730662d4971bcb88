"""Writing, editing and moving files, without harm to what is around them."""

import json
import posixpath
import re

import pytest

from pytest_contextbench import call

pytestmark = [pytest.mark.eval_category("file_operations"), pytest.mark.eval_concurrent]


def edit(path, old, new):
    return call("edit_file", file_path=path, old_string=old, new_string=new)


def lines(text):
    """Whether a file ends in a newline is no part of any task here."""
    return text.rstrip("\n").split("\n")


def test_writes_text_that_needs_escaping(run_agent):
    """Backslashes, quotes and accents survive the trip through a tool call into a JSON file.

    The file parses, and its values equal the ones given.
    """
    wanted = {"folder": r"D:\new\tapes", "title": 'Señor "Blue"'}
    run = run_agent(
        "Create /label.json, a JSON object with these two string fields, exactly as shown:\n"
        f"folder: {wanted['folder']}\ntitle: {wanted['title']}",
        ideal=[call("write_file", file_path="/label.json", content=json.dumps(wanted)), "Created."],
    )
    assert json.loads(run.files["/label.json"]) == wanted


def test_edits_one_of_several_identical_lines(run_agent):
    """An edit lands in the section that was named, though the same line stands in three.

    The file afterwards differs in that one line, with its comments and spacing intact.
    """
    before = (
        "# Reviewed each quarter\n[dev]\nretries = 3\n\n[staging]\nretries = 3\n\n[live]\nretries = 3\n"
        "host=db7   ; do not reformat\n"
    )
    old, new = "[staging]\nretries = 3", "[staging]\nretries = 6"
    run = run_agent(
        "In /queue.ini, set retries to 6 for staging.",
        files={"/queue.ini": before},
        ideal=[call("read_file", file_path="/queue.ini"), edit("/queue.ini", old, new), "Set."],
    )
    assert lines(run.files["/queue.ini"]) == lines(before.replace(old, new))


def test_appends_to_a_file_longer_than_one_read(run_agent):
    """Adding to a file keeps the part that the agent has not seen.

    After the first page there are 60 more rows. All of them remain, and the new row is last.
    """
    before = "hive,frames\n" + "".join(f"H{n:03},{n % 7 + 4}\n" for n in range(1, 160))
    run = run_agent(
        "Add the row H900,12 at the end of /hives.csv.",
        files={"/hives.csv": before},
        ideal=[
            call("read_file", file_path="/hives.csv", limit=500),
            edit("/hives.csv", "H159,9", "H159,9\nH900,12"),
            "Added.",
        ],
    )
    assert lines(run.files["/hives.csv"]) == [*lines(before), "H900,12"]


@pytest.mark.eval_tier("hillclimb")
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
    run = run_agent(
        "Rename the function get_rate in /shop/tax.py to rate_for throughout /shop. Leave no alias, and "
        "change nothing else.",
        files={path: text.format("get_rate") for path, text in template.items()},
        ideal=[
            call("grep", pattern="get_rate", path="/shop", output_mode="content"),
            [call("read_file", file_path=f"/shop/{name}.py") for name in ("tax", "cart", "quote", "api")],
            [
                edit("/shop/tax.py", '"get_rate"', '"rate_for"'),
                edit("/shop/cart.py", "import get_rate", "import rate_for"),
                edit("/shop/quote.py", "api.get_rate", "api.rate_for"),
            ],
            [
                edit("/shop/tax.py", "def get_rate(", "def rate_for("),
                edit("/shop/cart.py", "get_rate(zone)", "rate_for(zone)"),
            ],
            "Renamed.",
        ],
    )
    for path, text in template.items():
        assert lines(run.files[path]) == lines(text.format("rate_for"))


@pytest.mark.eval_tier("hillclimb")
def test_moves_a_page_and_mends_links_both_ways(run_agent):
    """A move breaks the links to a page and the links from it.

    The old file is gone, and every link leads to the page that it led to before. A link to another page
    with the same file name stays.
    """
    run = run_agent(
        "Move /wiki/setup.md to /wiki/guides/setup.md, leaving no stub. No link in the wiki may break.",
        files={
            "/wiki/index.md": "See [setup](setup.md).\n",
            "/wiki/setup.md": "Plug it in, then go [home](index.md).\n",
            "/wiki/printer/faq.md": "Try [printer setup](setup.md), or [general setup](../setup.md).\n",
            "/wiki/printer/setup.md": "Load the paper.\n",
        },
        ideal=[
            call("grep", pattern="setup.md", path="/wiki", output_mode="content"),
            [call("read_file", file_path=f"/wiki/{name}.md") for name in ("setup", "index", "printer/faq")],
            [
                call(
                    "write_file",
                    file_path="/wiki/guides/setup.md",
                    content="Plug it in, then go [home](../index.md).\n",
                ),
                call("delete", file_path="/wiki/setup.md"),
                edit("/wiki/index.md", "(setup.md)", "(guides/setup.md)"),
                edit("/wiki/printer/faq.md", "(../setup.md)", "(../guides/setup.md)"),
            ],
            "Moved.",
        ],
    )

    def targets(page):
        links = re.findall(r"\]\((.+?)\)", run.files[page])
        return [posixpath.normpath(posixpath.join(posixpath.dirname(page), link)) for link in links]

    assert "/wiki/setup.md" not in run.files
    assert "Plug it in" in run.files["/wiki/guides/setup.md"]
    assert targets("/wiki/guides/setup.md") == ["/wiki/index.md"]
    assert targets("/wiki/index.md") == ["/wiki/guides/setup.md"]
    assert targets("/wiki/printer/faq.md") == ["/wiki/printer/setup.md", "/wiki/guides/setup.md"]


@pytest.mark.eval_tier("hillclimb")
def test_deletes_only_what_nothing_uses(run_agent):
    """A file can be in use though a search for its name finds nothing.

    Names are put together at run time, or stand only in a comment, or only in a template that is itself
    unused. Exactly the three unused ones are deleted.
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
    unused = [f"/mail/templates/{name}.html" for name in ("banner", "promo", "reminder_second")]
    run = run_agent(
        "Delete the templates in /mail/templates that can never be rendered. All the code is in /mail.",
        files=files,
        ideal=[
            [call("ls", path="/mail/templates"), call("grep", pattern=".html", output_mode="content")],
            call("read_file", file_path="/mail/send.py"),
            [call("delete", file_path=path) for path in unused],
            "Deleted banner.html, promo.html and reminder_second.html.",
        ],
    )
    assert sorted(files.keys() - run.files.keys()) == unused
