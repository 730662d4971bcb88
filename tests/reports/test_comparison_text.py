import shutil

import pytest
from markdown_it import MarkdownIt

from pytest_contextbench.analysis.comparison import compare
from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.records.trajectory import ToolDefinition
from pytest_contextbench.reports.comparison_text import comparison_text
from tests.harness import ROOT
from tests.saved_runs import attempts, invocation, run_of, save_prompted

WORK = attempts("PPF")


@pytest.fixture(autouse=True)
def _short_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_of(base, new):
    return comparison_text(compare(*merge([base]), *merge([new])))


def of_prompts(before, after, work=WORK):
    return text_of(save_prompted("a", work, before), save_prompted("b", work, after))


@pytest.mark.parametrize("work", [WORK, attempts("PF", expected=None, task_set_prompt=True)])
def test_a_changed_prompt_is_a_diff(work):
    text = of_prompts("Hello.\nYou help.\nBe brief.\nBye.", "Hello.\nYou help.\nBe kind.\nBye.", work)

    diff = "    @@\n     You help.\n    -Be brief.\n    +Be kind.\n     Bye.\n"
    assert f"  Changed:  system prompt\n\n{diff}\n  mean of" in text


@pytest.mark.parametrize(
    ("sent", "said"), [("Be kind.", "\n"), ("Be brief.", ": the text of system_prompt_file")]
)
def test_a_changed_prompt_file_is_named_once_whether_or_not_the_agent_sent_it(sent, said):
    base = save_prompted("a", WORK, "Be brief.", system_prompt_digest="1")
    text = text_of(base, save_prompted("b", WORK, sent, system_prompt_digest="2"))

    assert text.count("Changed:") == text.count(f"Changed:  system prompt{said}") == 1


def test_an_edit_deep_in_a_long_line_is_shown_alone():
    rules = " ".join(f"Follow rule {n}." for n in range(200))

    lines = of_prompts(rules, rules.replace("rule 150", "no rule")).splitlines()

    assert [line.strip() for line in lines if line.startswith(("    -", "    +"))] == [
        "-Follow rule 150.",
        "+Follow no rule.",
    ]


def test_a_diff_is_bounded_and_inert():
    text = of_prompts("old\n" * 500, "\x1b[2J\u2028```\r<b>@zed</b> " * 500 + "x" * 500)

    assert len(text.splitlines()) < 60
    assert max(map(len, text.splitlines())) <= 100
    assert "more lines ..." in text
    assert "\x1b" not in text
    assert {token.type for token in MarkdownIt().parse(text) if "@zed" in token.content} == {"code_block"}


@pytest.mark.parametrize(
    ("after", "said"),
    [
        ("On 2027-01-02.", "Note:     the system prompts differ only in dates or times"),
        ("On 2027-01-01.\n", "Changed:  system prompt: only in white space"),
        (
            lambda a: "On 2027-01-01." + " Retry." * (a.status == "failed"),
            "Changed:  system prompt in 1 of 3 cases, such as cb-lockers-2",
        ),
    ],
)
def test_lesser_changes_are_called_what_they_are(after, said):
    assert said in of_prompts("On 2027-01-01.", after)


def test_a_change_is_named_even_if_it_cannot_be_shown():
    runs = save_prompted("a", WORK, "Be brief."), save_prompted("b", WORK, "Be kind.")
    shutil.rmtree("a/trajectories")

    assert "system prompt: a trajectory is missing" in text_of(*runs)


def test_tools_that_were_added_removed_or_edited():
    def tool(name, **rest):
        return ToolDefinition(name=name, **rest)

    before = [tool("same"), tool("gone"), tool("find"), tool("book")]
    after = [tool("same"), tool("new"), tool("find", description="Finds."), tool("book", parameters={"a": 1})]

    text = text_of(save_prompted("a", WORK, tools=before), save_prompted("b", WORK, tools=after))

    assert (
        "Changed: tools: added new; removed gone; changed the description of find; "
        "changed the parameters of book mean of"
    ) in " ".join(text.split())


def test_a_format_1_run_compares_with_a_new_one():
    old = read_run(ROOT / "tests" / "samples" / "run-v1")
    tools, invocations = [ToolDefinition(name="ls")], [invocation("a" * 40)]
    work = attempts("PP", model="openai:scripted", judge="scripted")

    text = text_of(old, save_prompted("b", work, "Be brief.", tools=tools, invocations=invocations))

    assert "new won 1, lost 0 and tied 1" in text
    assert (
        "Commit:   unknown against aaaaaaaaaaaa\n  Changed:  system prompt\n\n    @@\n    +Be brief." in text
    )
    assert "Note:     tools are not compared because base recorded no tool definitions" in text
    assert "concurrency" not in text


def test_commits_concurrency_sources_and_a_variants_model():
    def run(spec, sources, *invocations):
        return run_of(attempts("PF", model="fast", model_spec=spec), sources=sources, invocations=invocations)

    base = run("openai:a", {"conftest.py": "1", "app.py": "1"}, invocation("a" * 40))
    new = run("openai:b", {"conftest.py": "2", "app.py": "1"}, invocation("b" * 40, 50, dirty=True))

    lines = text_of(base, new).splitlines()

    assert lines[1:5] == [
        "  New:      fast in run (model openai:b, judge gpt-judge, toolset files)",
        "  Commit:   aaaaaaaaaaaa against bbbbbbbbbbbb with uncommitted changes",
        "  Changed:  model: openai:a against openai:b",
        "  Changed:  files that the Python evals depend on: conftest.py",
    ]
    assert "  Cases:    new won 0, lost 0 and tied 2" in lines
    assert (
        "  Note:     the concurrency differs (8 against 50), which can change latency and solve rate" in lines
    )
