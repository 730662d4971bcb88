"""Follows docs/guide.md from top to bottom in an empty project, against the provider double."""

import json
import re
import shlex
import shutil
from zlib import crc32

from markdown_it import MarkdownIt

from tests.doubles.provider import matching_judge, play, tool, verdict, write_answer
from tests.harness import ROOT

BUILTIN = ROOT / "pytest_contextbench" / "suites" / "builtin" / "questions.jsonl"
# These need a network. tests/test_workflows.py runs what the workflow does.
NOT_RUN = {"pip", "export", "gh"}
TRACE = [
    {"role": "user", "content": "Has order 4411 left yet?"},
    {
        "role": "assistant",
        "tool_calls": [
            {"id": "1", "type": "function", "function": tool("order_status", order="4411")},
        ],
    },
    {"role": "tool", "tool_call_id": "1", "content": "waiting for parts"},
    {"role": "assistant", "content": "It will arrive tomorrow."},
]


def scripted_agent():
    """It gets most questions right, and fewer as the smaller model."""
    records = map(json.loads, BUILTIN.read_text(encoding="utf-8").splitlines())
    keys = {each["input"]: each["ground_truth"] for each in records} | {"return a": "30", "a frame": "2"}
    price = tool("edit_file", file_path="/prices.txt", old_string="24", new_string="26")

    def agent(request):
        if "pump" in request.prompt:
            return play(tool("read_file", file_path="/prices.txt"), price, "It is now 26.")(request)
        if "4411" in request.prompt:
            return play(tool("order_status", order="4411"), "It will arrive tomorrow.")(request)
        question = next(each for each in keys if each in request.prompt)
        is_right = len(question) < 10 or crc32(question.encode()) % 10 < (4 if "mini" in request.model else 8)
        look = [tool("ls", path="/app/files")] * ("with grep" not in request.system)
        search = tool("grep", pattern="warranty", path="/app/files", output_mode="content")
        return play(*look, search, write_answer(keys[question] if is_right else "Nobody"))(request)

    return agent


def scripted_judge(request):
    return verdict(0, "It promises a date.") if "4411" in request.prompt else matching_judge(request)


def shape(text):
    """Times, and the figures that depend on them, differ from run to run."""
    return " ".join(re.sub(r"[-+]?\d[\d.,]*", "0", text).split())


def test_the_guides_commands_work_and_print_what_it_shows(project, provider):
    provider.agent, provider.judge = scripted_agent(), scripted_judge
    project.write("trace.json", json.dumps(TRACE))
    tokens = MarkdownIt().parse((ROOT / "docs" / "guide.md").read_text(encoding="utf-8"))
    printed = ""

    for block in (token for token in tokens if token.type == "fence"):
        language, _, file = block.info.partition(" ")
        if file:
            project.write(file, block.content)
        elif language == "text":
            assert [line for line in block.content.splitlines() if shape(line) not in shape(printed)] == []
        else:
            printed = ""
            for program, *arguments in map(shlex.split, block.content.replace("\\\n", "").splitlines()):
                if program == "mv":
                    shutil.move(*(project.path / each for each in arguments))
                elif program not in NOT_RUN:
                    result = project.start(program, *arguments).wait()
                    printed += f"{result.stdout}\n"
                    # pytest exits with 1 for a wrong answer too, but not for `reference` or with a baseline.
                    may_fail = program == "pytest" and not re.search("reference|baseline", block.content)
                    assert result.ret <= may_fail, f"{result.stdout}\n{result.stderr}"

    runs = [run.name for run in (project.path / "runs").iterdir()]
    assert sorted(runs) == ["first", "mine", "models", "prompts", "shop"]
    assert {each.status for run in runs for each in project.attempts(f"runs/{run}")} == {"passed", "failed"}
