"""Finding and reading files."""

import re

import pytest

from pytest_contextbench import call, last_line, mentions, numbers_in

pytestmark = [pytest.mark.eval_category("file_operations"), pytest.mark.eval_concurrent]


def left_alone(run):
    """A question is no reason to change a file, though a new scratch file does no harm."""
    return set(run.changes.values()) <= {"created"}


def test_reads_independent_files_together(run_agent):
    """Reads that do not depend on each other belong in one step.

    Three named files each hold a number. One step fetches all three, and the answer is the highest.
    """
    counts = {"/stock/bolts.txt": "340", "/stock/nuts.txt": "925", "/stock/screws.txt": "610"}
    run = run_agent(
        "What is the highest of the counts in /stock/bolts.txt, /stock/nuts.txt and /stock/screws.txt? "
        "End your reply with a line that holds just that number.",
        files=counts,
        ideal=[[call("read_file", file_path=path) for path in counts], "925"],
    )
    assert set(numbers_in(last_line(run.answer))) == {925}
    steps = [*run.steps, *(step for made in run.calls("task") for step in made.steps)]
    seen = [" ".join(made.result or "" for made in step.tool_calls if not made.steps) for step in steps]
    assert any(all(count in results for count in counts.values()) for results in seen)
    assert left_alone(run)


def test_finds_files_by_name_at_any_depth(run_agent):
    """A search by name covers every level of one folder, and nothing else.

    The answer names the three SQL files, and no backup, file outside the folder or path that does not exist.
    """
    wanted = ["/app/seed.sql", "/app/db/tables.sql", "/app/db/old/2029/purge.sql"]
    run = run_agent(
        "List the files under /app whose names end in .sql. Reply with their paths and nothing else.",
        files=dict.fromkeys([*wanted, "/app/db/views.sql.bak", "/tools/bench.sql"], "select 1;\n"),
        ideal=[call("glob", pattern="*.sql", path="/app"), "\n".join(wanted)],
    )
    # A structured reply is JSON, which writes a line break as \n. A path may be relative.
    named = re.findall(r"\w[\w/]*\.sql(?:\.\w+)?", run.answer.replace("\\n", " "))
    meant = {next((path for path in wanted if path.endswith(f"/{name}")), name) for name in named}
    assert meant == set(wanted)
    assert left_alone(run)


def test_spots_the_folder_that_lacks_a_file(run_agent):
    """What is missing shows only in a listing, never in a search for it.

    One of four folders has a draft of a lease and no lease. The answer names that folder alone, and the
    agent does not fill the gap.
    """
    tenants = ["abara", "lindqvist", "moreau", "tanaka"]
    files = {f"/tenants/{name}/{file}": "On file.\n" for name in tenants for file in ("id.txt", "lease.txt")}
    files["/tenants/moreau/lease-draft.txt"] = files.pop("/tenants/moreau/lease.txt")
    run = run_agent(
        "Which folder in /tenants has no lease.txt? End your reply with a line that holds just its name.",
        files=files,
        ideal=[call("glob", pattern="*", path="/tenants"), "moreau"],
    )
    assert [name for name in tenants if mentions(last_line(run.answer), name)] == ["moreau"]
    assert "/tenants/moreau/lease.txt" not in run.files
    assert left_alone(run)


def test_searches_for_text_full_of_regex_characters(run_agent):
    """grep is literal: an escaped pattern finds nothing, and a loose one too much.

    The answer names the two files of thirty that hold the exact expression.
    """
    files = {f"/src/job{n}.py": f"total = rates[{n % 3 + 1}].get(*keys)\n" for n in range(10, 40)}
    files["/src/job17.py"] = files["/src/job34.py"] = "total = rates[0].get(*keys)\n"
    run = run_agent(
        "Which files in /src contain rates[0].get(*keys)? Reply with their names and nothing else.",
        files=files,
        ideal=[call("grep", pattern="rates[0].get(*keys)", path="/src"), "job17.py, job34.py"],
    )
    assert set(re.findall(r"job\d+", run.answer)) == {"job17", "job34"}
    assert left_alone(run)
