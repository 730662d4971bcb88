import re

import pytest
from markdown_it import MarkdownIt

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.records.attempt import Cause
from pytest_contextbench.records.links import ExperimentLink, Links
from pytest_contextbench.reports.markdown import report_markdown
from tests.saved_runs import MODEL, attempt, attempts, run_of, save_run, usage

ACTIVE = "@zed #9 <b>zed</b> ![zed](http://127.0.0.1:9/zed) www.zed.test :zed:"


def markdown_of(*runs):
    return report_markdown(merge(runs))


def test_models_are_ranked_within_a_toolset_and_self_checks_stand_apart():
    text = markdown_of(
        run_of(attempts("F" * 12, model="weak", agent_usage=usage(None)) + attempts("P" * 12)),
        run_of(attempts("PF", model="other"), toolset="shell"),
        run_of(attempts("PP", model="reference")),
    )
    _, files, shell, checks, _ = text.split("\n## ")
    assert f"**Choice: `{MODEL}`.**" in files
    assert re.findall(r"^\| `(.+?)` \| (\S+) .* \| (\S+) \| 14.0 s .* \| (.+) \|$", files, re.MULTILINE) == [
        (MODEL, "100.0%", "$0.1000", "the choice"),
        ("weak", "0.0%", "unknown", "ruled out: not correct enough"),
    ]
    assert shell.startswith("Result (toolset `shell`)")
    assert "| `other` | 50.0% (9-91%) | 1/2 |" in shell
    assert "| `reference` (self-check, not a model's score) |" in checks


@pytest.mark.parametrize("lead", ["", "` ", "a | ", "a \\| ", "a \\\\| ", "\n\n# ", "`" * 90, "</details>"])
def test_text_from_models_and_users_is_only_ever_code(lead):
    text = lead + ACTIVE
    fields = dict.fromkeys(("answer", "expected", "case_id", "category", "suite", "judge", "model"), text)
    records = [
        attempt(0, "F", cause=Cause(name=text, summary=text), **fields),
        attempt(1, "E", **fields | {"message": text, "trial": 2, "category": "memory"}),
        attempt(2, "F", **fields | {"judge": text + "2", "trial": 3}),
    ]
    tokens = MarkdownIt().enable("table").parse(markdown_of(run_of(records, agent=text, toolset=text)))
    pieces = [piece for token in tokens for piece in token.children or [token]]
    assert {piece.type for piece in pieces if re.search("zed|#9", piece.content)} == {"code_inline"}
    assert not {"link_open", "image", "html_inline"} & {piece.type for piece in pieces}


def test_links_lead_only_to_the_web(tmp_path):
    first, second = attempts("FF")
    links = Links(
        experiments={MODEL: ExperimentLink(name="nightly", url="http://127.0.0.1:9/e (1)")},
        attempts={first.id: "http://127.0.0.1:9/t?a=1", second.id: "javascript:void(0)"},
    )
    text = markdown_of(save_run(tmp_path, [first, second], links=links))
    assert re.findall(r"\]\((.*?)\)", text) == ["http://127.0.0.1:9/e%20%281%29", "http://127.0.0.1:9/t?a=1"]


def test_a_huge_report_fits_a_job_summary_and_says_what_it_left_out():
    long = dict.fromkeys(("answer", "expected", "rationale"), "😀" * 300)
    records = [each for n in range(32) for each in attempts("F" * 26, model=f"m{n}", **long)]
    text = markdown_of(run_of(records, shard=(1, 2)))
    assert len(text.encode()) < 1_000_000
    assert "shard 2/2 is missing" in text
    assert "Failures (the first 25 of 26)" in text
    assert "Parts are left out" in text.splitlines()[-1]
    assert text.count("<details>") == text.count("</details>")


def test_a_standing_gives_the_figures_that_it_rests_on_where_the_row_has_others():
    plumbing = attempts("P" * 10, first=50, category="unit_tests", agent_usage=usage(0.0))
    merged = merge([run_of(attempts("PPPF") + plumbing + attempts("PPPP", model="other"))])

    text = report_markdown(merged, 0.9)

    assert re.search(
        r"92.9% .* ruled out: not correct enough; on the shared cases 75.0% \(30-95%\), cost \$0.1000 \|",
        text,
    )
    assert "| the choice |" in text
