"""Finding, opening and comparing attempts in the page, in a real browser."""

import pytest

from pytest_contextbench.records.attempt import Cause
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn
from tests.browser import texts
from tests.saved_runs import attempt, attempts, run_of, save_run


def cases(page):
    return [int(name.rpartition("-")[2]) for name in texts(page, "td.case button")]


def wait_for_title(page, case):
    page.locator("dialog[open] h2", has_text=case).wait_for()


def wait_until_closed(page):
    page.locator("dialog").wait_for(state="hidden")


def step(*patterns, result="found", steps=()):
    return Step(
        tool_calls=[ToolCall(name="grep", args={"pattern": p}, result=result, steps=steps) for p in patterns]
    )


def doing(*steps, answer="", **fields):
    return Trajectory(turns=[Turn(prompt="Who?", steps=steps, answer=answer)], **fields)


def test_filters_search_and_sort_survive_a_reload_a_shared_link_and_a_return(visit):
    page = visit(run_of(attempts("PF" * 12, model="a&b=c #1") + attempts("F" * 24)))
    page.select_option("[name=model]", "a&b=c #1")
    page.select_option("[name=status]", "failed")
    page.type("[name=search]", "locker 2")
    page.click("[data-sort=case]")
    page.click("nav >> text=Setup")
    address = page.url

    def share():
        page.goto("about:blank")
        page.goto(address)

    def leave_and_return():
        page.goto("about:blank")
        page.go_back()

    for arrive in (page.reload, share, leave_and_return):
        arrive()
        assert cases(page) == [23, 21]
        assert [page.input_value(f"[name={name}]") for name in ("search", "status")] == ["locker 2", "failed"]
        assert texts(page, "[aria-sort=descending]") == ["Case"]
    page.click("[type=reset]")
    page.reload()
    assert len(cases(page)) == 48


def test_back_closes_an_attempt_and_keeps_the_table(visit):
    page = visit(run_of(attempts("PF" * 60)))
    page.select_option("[name=status]", "failed")
    page.click("#more")
    page.click("#rows tr >> nth=54")
    wait_for_title(page, "cb-lockers-109")
    page.keyboard.press("j")
    wait_for_title(page, "cb-lockers-111")
    page.go_back()
    wait_until_closed(page)
    assert cases(page) == list(range(1, 120, 2))
    assert texts(page, "#rows :focus") == ["cb-lockers-111"]
    page.go_forward()
    wait_for_title(page, "cb-lockers-111")


@pytest.mark.parametrize("name", ["attempt", "model"])
def test_a_link_to_what_the_report_lacks_says_so(visit, name):
    page = visit(run_of([record := attempt()]), address=f"#attempt={record.id}")
    wait_for_title(page, "cb-lockers-0")
    page.goto(page.url.partition("#")[0] + f"#{name}=<i>gone%")
    wait_until_closed(page)
    assert f"This report has no {name} “<i>gone%”" in page.inner_text("#notice")
    page.click("#rows tr")
    wait_for_title(page, "cb-lockers-0")
    assert page.is_hidden("#notice")


def test_a_double_click_or_a_selection_leaves_an_attempt_open(visit):
    page = visit(run_of(attempts("PF")))
    page.click("#rows button")
    wait_for_title(page, "cb-lockers-0")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.is_visible("dialog")
    page.hover("dialog .text")
    page.mouse.down()
    page.mouse.move(20, 300)
    page.mouse.up()
    assert page.is_visible("dialog")
    page.mouse.click(20, 300)
    wait_until_closed(page)


def test_search_finds_models_tags_keys_and_one_whole_id(visit):
    odd = attempt(20, "F", model="host:tiny", expected="Zoë", question_type="multi_hop", tier="hillclimb")
    page = visit(run_of([*attempts("P" * 12), odd]))
    for sought in ("TINY", "zoë", "multi hop", "multi_hop", "hillclimb", odd.id):
        page.fill("[name=search]", sought)
        assert cases(page) == [20], sought
    page.fill("[name=search]", "cb-lockers-1")
    assert cases(page) == [1]
    assert texts(page, "[name=difficulty] option") == ["All", "easy", "medium", "hard"]


LONG = "x" * 5000


@pytest.mark.parametrize(
    ("one", "other", "told"),
    [
        ([step("a", "b"), step("c")], [step("b", "a"), step("d")], "diverge at step 2. The calls differ."),
        ([step(f"{LONG}1{LONG}")], [step(f"{LONG}2{LONG}")], "diverge at step 1. The calls differ."),
        ([step("a"), step("b")], [step("a"), Step(text="Done.")], "step 2. One replies"),
        ([step("a")], [step("a"), step("b")], "step 2. Only one of them continues."),
        ([step("a")], [step("a", result="none")], "step 1. The same calls got different results."),
        ([step("a", steps=[step("b")])], [step("a", steps=[step("c")])], "step 1. Their subagents"),
        ([step("a")], [step("a")], "Both made the same calls."),
    ],
)
def test_two_trials_show_where_they_part(visit, tmp_path, one, other, told):
    first, second = attempts("P", "F")
    trajectories = {first.id: doing(*one), second.id: doing(*other)}
    run = save_run(tmp_path / "run", [first, second], trajectories=trajectories)
    assert told in visit(run, address=f"#attempt={first.id}&beside={second.id}").inner_text(".parting")


def test_an_attempt_leads_to_the_same_case_under_a_changed_prompt(visit, tmp_path):
    # The id is shared, as it is by a regraded copy. The other suite's case has only the same name.
    before, after = attempt(id="same"), attempt(0, "F", id="same", prompt_digest="new")
    runs = [
        save_run(
            tmp_path / each.status,
            [each, attempt(suite="other")],
            trajectories={"same": doing(step("a"), system_prompt=f"You help.\n{line}")},
            max_steps=len(line),
        )
        for each, line in ((before, "Check twice."), (after, "Be <i>quick</i>."))
    ]
    page = visit(*runs)
    page.click("#rows tr:has(.failed)")
    page.click(".siblings button")
    page.wait_for_selector(".sides")
    assert texts(page, ".side .tag") == ["failed", "passed"]
    assert texts(page, "article > div > .line pre") == ["Be <i>quick</i>.", "Check twice."]
    assert page.locator(".siblings > *").count() == 2
    page.go_back()
    page.wait_for_selector(".sides", state="detached")
    page.keyboard.press("s")
    page.wait_for_selector(".sides")


def test_both_halves_of_a_cause_fit_a_phone(visit):
    details = [
        "Expected chain     | The agent",
        "1. owner of pers-  | pets.txt read in",
        "   0042: Ann Lee   | steps 1, 2",
        "2. a | b           |",
        "Also fits refusal: It declined.",
    ]
    record = attempt(0, "F", answer=None, cause=Cause(name="unread_file", summary="Unread.", details=details))
    page = visit(run_of([record]), address=f"#attempt={record.id}")
    page.set_viewport_size({"width": 390, "height": 800})
    box = page.locator(".chain").bounding_box()
    assert box["x"] + box["width"] <= 390
    assert texts(page, ".chain td") == [
        "1. owner of pers-0042: Ann Lee",
        "pets.txt read in steps 1, 2",
        "2. a | b",
        "",
    ]
    assert "Also fits refusal" in page.inner_text("dialog")
    assert "Missing" in page.inner_text(".pair")


TIMETABLE = '''
import json

def test_saves_the_timetable(run_agent):
    """A correction must reach the file."""
    run = run_agent(["Save bus 12.", "Make that 21."], files={"/notes.txt": "none"})
    assert json.loads(run.files["/buses.json"]) == [21]
'''


def test_a_python_eval_shows_its_docstring_conversation_and_failing_line(visit, project):
    project.write("test_timetable.py", TIMETABLE)
    project.evaluate(model="idle").assert_outcomes(failed=1)
    page = visit(project.saved())
    page.click("#rows tr")
    shown = page.locator("dialog[open]").inner_text()
    for part in (
        "must reach the file.",
        "Save bus 12.",
        "Make that 21.",
        "line 7",
        'run.files["/buses.json"]',
    ):
        assert part in shown
    assert "Files at the end\n/notes.txt" in shown


def test_a_history_and_several_keys_are_shown(visit, tmp_path):
    record = attempt(expected="Oslo or Bergen", accepted=["Oslo", "Bergen"])
    history = [{"role": "user", "content": "I moved."}, {"role": "assistant", "content": "Noted."}]
    trajectory = Trajectory(turns=[Turn(prompt="Where?", history=history, answer="Oslo")])
    run = save_run(tmp_path / "run", [record], trajectories={record.id: trajectory})
    page = visit(run, address=f"#attempt={record.id}")
    wait_for_title(page, "cb-lockers-0")
    assert texts(page, ".message p")[:4] == ["I moved.", "Noted.", "Where?", "Oslo"]
    assert texts(page, ".pair pre")[:2] == ["Oslo", "Bergen"]
