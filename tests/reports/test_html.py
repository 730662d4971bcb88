"""The page, in a real browser."""

from dataclasses import replace

from pytest_contextbench.records.attempt import CATEGORIES, Cause
from pytest_contextbench.records.links import ExperimentLink, Links
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn
from pytest_contextbench.records.verdict import EarlyStop, Verdict
from tests.browser import texts
from tests.saved_runs import MODEL, attempt, attempts, run_of, save_run, usage


def calling(*calls):
    return Trajectory(turns=[Turn(prompt="Who?", steps=[Step(tool_calls=list(calls))])])


def test_boards_keep_toolsets_and_self_checks_apart_and_unknown_costs_off_the_chart(visit):
    models = attempts("F" * 12, model="weak", agent_usage=usage(0.05)) + attempts("P" * 12)
    page = visit(
        run_of(models + attempts("PF" * 6, model="local", agent_usage=usage(None))),
        run_of(attempts("PF", model="other"), toolset="shell"),
        run_of(attempts("PP", model="reference")),
    )
    files, shell, checks = page.locator(".board").all()
    assert texts(files, ".verdict h3") == [f"Choice: {MODEL}"]
    assert texts(files, ".score b") == ["100.0%", "50.0%", "0.0%"]
    assert texts(files, "[data-label='Cost per attempt']") == ["$0.1000", "unknown", "$0.0500"]
    dots = [(dot.get_attribute("cx"), dot.get_attribute("cy")) for dot in files.locator(".dot circle").all()]
    assert dots == [("50.00%", "100.00%"), ("100.00%", "0.00%")]
    assert "the cost is unknown: local" in files.inner_text()
    assert texts(shell, "h2") == ["Result toolset shell"]
    assert "self-check, not a model's score" in texts(checks, ".leaders .model")[0]
    assert page.locator(".radar").count() == 0
    page.click("[data-sort=cost]")
    page.click("[data-sort=cost]")
    costs = texts(page, "td.cost")
    assert (costs[0], costs[-13], costs[-12:]) == ("$0.1000", "$0.0500", ["unknown"] * 12)


def test_a_verdict_and_an_early_stop_are_in_sight(visit):
    run = run_of(attempts("F" * 6) + attempts("P" * 7, model="other"), unstarted=[attempt(6)])
    decided = {
        "verdicts": {MODEL: Verdict(name="worse", baseline="old", margin=0.1, cases=6, reason="it fell")},
        "stopped_early": {MODEL: EarlyStop(reason="the verdict is worse")},
    }
    page = visit(replace(run, manifest=run.manifest.model_copy(update=decided)))
    shown = " ".join(page.inner_text("main").split())
    assert shown.startswith(f"Verdict on {MODEL}: worse worse against old: it fell.")
    assert texts(page, ".standing.caution") == ["stopped early"]


def test_filters_and_cells_lead_to_their_attempts(visit):
    page = visit(run_of(attempts("PPF" * 20)))
    assert page.inner_text("#count") == "60 of 60 attempts match; 50 shown"
    page.click("#more")
    assert page.locator("#rows tr").count() == 60
    assert texts(page, ".types tbody tr:first-child b") == ["100%", "100%", "0%", "66.7%"]
    page.click(".types tbody tr:first-child .h0")
    assert texts(page, "td.case") == [f"cb-lockers-{n}" for n in range(2, 60, 6)]
    page.click(".causes button")
    assert texts(page, "#rows .tag") == ["failed"] * 20
    page.fill("[name=search]", "LOCKER 5?")
    assert texts(page, "td.case") == ["cb-lockers-5"]
    page.click("[type=reset]")
    page.get_by_text("60 of 60 attempts match").wait_for()


def test_an_attempt_opens_by_its_address_to_its_cause_and_nested_trajectory(visit, tmp_path):
    cause = Cause(name="other_finalist", summary="The runner-up.", details=["hop 1  seen", "hop 2  missed"])
    records = [*attempts("P" * 44), failed := attempt(44, "F", cause=cause)]
    search = ToolCall(name="grep", args={"pattern": "x"}, result="HEAD" + "x" * 79_992 + "TAIL")
    trajectory = calling(ToolCall(name="task", result="nobody", steps=[Step(tool_calls=[search])]))
    links = Links(attempts={failed.id: "http://127.0.0.1:9/trace"})
    run = save_run(tmp_path / "run", records, trajectories={failed.id: trajectory}, links=links)
    page = visit(run, address=f"#attempt={failed.id}")
    shown = page.locator("dialog[open]").inner_text()
    for part in ("Who rents locker 44?", "Cause: other finalist", "seen\nhop 2  missed", "Not the key."):
        assert part in shown
    assert page.get_attribute("dialog a", "href") == "http://127.0.0.1:9/trace"
    assert texts(page, ".call .subagent .call summary") == ['grep pattern="x"']
    result = page.text_content(".subagent pre")
    assert (result[:4], result[-4:]) == ("HEAD", "TAIL")
    assert "76,000 of 80,000 characters left out" in result


def test_a_heat_map_has_no_total_that_counts_untagged_attempts(visit):
    page = visit(run_of([attempt(0), attempt(1, "F", question_type=None, difficulty=None)]))
    assert texts(page, ".types b") == ["100%"] * 3


def test_the_keyboard_is_enough(visit):
    page = visit(run_of(attempts("PFP")))
    assert page.text_content("#detail-body") == ""
    for key in ("/", "o", "Backspace"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.name") == "search"
    for key in ("Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.locator("dialog[open] h2", has_text="cb-lockers-1").wait_for()
    assert "No trajectory was saved" in page.inner_text("dialog")
    page.keyboard.press("j")
    page.locator("dialog[open] h2", has_text="cb-lockers-2").wait_for()
    page.keyboard.press("Escape")
    page.locator("#rows button:focus", has_text="cb-lockers-2").wait_for()
    page.keyboard.press("Shift+Tab")
    assert page.locator("#rows :focus").count() == 0


def test_text_from_models_and_users_stays_text(visit, tmp_path):
    text = "'\"></script><!--<img src=x><i>{{ 7 }}</i>"
    names = ("answer", "expected", "question", "rationale", "case_id", "category", "question_type", "model")
    record = attempt(
        0, "F", cause=Cause(name=text, summary=text, details=[text]), **dict.fromkeys(names, text)
    )
    script = "javascript:void(0)"
    links = Links(attempts={record.id: script}, experiments={text: ExperimentLink(name=text, url=script)})
    trajectory = calling(ToolCall(name=text, args={text: text}, result=text + "\u202e"))
    page = visit(save_run(tmp_path / "run", [record], trajectories={record.id: trajectory}, links=links))
    page.click(".causes button")
    page.click("#rows tr")
    assert page.text_content(".call pre") == text + "\\u202e"
    assert texts(page, ".pair pre, td.answer, .types tbody tr:first-child th") == [text] * 4
    assert page.locator("img, i, a:not([href^='#'])").count() == 0
    policy = page.get_attribute("meta[http-equiv]", "content")
    assert policy.startswith("default-src 'none';")
    assert "unsafe" not in policy


def test_eight_models_and_seven_categories_fit_a_phone_in_either_theme(visit):
    records = [
        attempt(
            n, "PF"[n < m], model=f"host:{'long' * 12}-{m}", category=category, agent_usage=usage(3.0**-m)
        )
        for m in range(8)
        for n, category in enumerate(CATEGORIES)
        if (m, n) != (0, 0)
    ]
    page = visit(run_of(records))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert (page.locator(".shape").count(), page.locator(".shape polygon").count()) == (8, 7)

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    dark = background()
    page.emulate_media(color_scheme="light")
    page.click("#theme")
    assert background() == dark != light
    page.reload()
    assert background() == dark


def test_runs_over_time_give_a_trend_whose_flips_open_side_by_side(visit):
    first, second, third = (
        run_of(attempts(verdicts), path=verdicts, digest=digest)
        for verdicts, digest in (("PPPF", "d1"), ("FPFP", "d1"), ("FFFP", "edited"))
    )
    page = visit(first, second, third)
    assert [dot.get_attribute("cy") for dot in page.locator(".trend circle").all()] == [
        "25.00%",
        "50.00%",
        "75.00%",
    ]
    assert page.locator(".trend .path").count() == 1
    assert texts(page, ".runs .caution") == ["suite lockers was edited"]
    assert texts(page, ".runs a") == ["lost cb-lockers-0", "lost cb-lockers-2", "won cb-lockers-3"]
    assert page.inner_text("#count") == "8 of 8 attempts match"
    page.click(".runs a")
    page.wait_for_selector(".sides")
    assert texts(page, ".side .tag") == ["failed", "passed"]
    assert [about[-4:] for about in texts(page, ".side .about")] == ["FPFP", "PPPF"]


def test_runs_of_different_cases_are_no_trend(visit):
    page = visit(run_of(attempts("PF")), run_of(attempts("PP", first=2)))
    assert page.locator("#trend").count() == 0
