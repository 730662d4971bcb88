"""How long the HTML report takes to make, to open and to use, on a large synthetic run.

python -m benchmarks.report_page [--attempts 3000]
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path
from statistics import median

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.records.saved_run import trajectory_path
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn
from pytest_contextbench.reports.html import report_html
from tests.browser import chromium
from tests.saved_runs import attempt, save_run, usage

MODELS, REPEATS = 6, 5
RESULT_SIZES = (200, 200, 1500, 1500, 4000, 4000, 4000, 20_000, 80_000)


def synthetic_run(path, count):
    """Four to twenty tool calls an attempt, and a subagent in one of five. No two results are alike."""
    rng = random.Random(0)
    corpus = "".join(
        f"### acct-{rng.randrange(10**5)} (owner: pers-{rng.randrange(10**4)})\nbalance: {rng.random():.6f}\n"
        for _ in range(50_000)
    )

    def steps(calls):
        found = []
        for _ in range(calls):
            start = rng.randrange(len(corpus) - max(RESULT_SIZES))
            result = corpus[start : start + rng.choice(RESULT_SIZES)]
            call = ToolCall(name="grep", args={"pattern": f"pers-{start}", "path": "/app"}, result=result)
            found.append(Step(text="I will look for the owner's accounts next.", tool_calls=[call]))
        return found

    records = [
        attempt(
            n // MODELS,
            rng.choice("PPF"),
            model=f"synthetic:{n % MODELS}",
            question=corpus[n // MODELS * 400 :][:400],
            question_type=f"type_{n // MODELS % 8}",
            agent_usage=usage(rng.random()),
        )
        for n in range(count)
    ]
    run = save_run(path, records)
    for record in records:
        main = steps(rng.randint(4, 20))
        main[0].tool_calls[0].steps = steps(5) if rng.random() < 0.2 else []
        trajectory = Trajectory(turns=[Turn(prompt=record.question, steps=main)])
        trajectory_path(path, record).write_text(trajectory.model_dump_json(), encoding="utf-8")
    return run


def seconds_in_browser(browser, path):
    """To the first painted rows, to an open attempt, and to a filtered table."""
    page = browser.new_page()
    page.goto(path.as_uri())
    times = page.evaluate(
        """async () => {
          const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
          const until = async (selector) => { do await painted(); while (!document.querySelector(selector)); };
          await until("#rows tr");
          const opened = performance.now();
          document.querySelector("#rows tr").click();
          await until("dialog[open] .call");
          const shown = performance.now();
          document.querySelector("[data-filter]").click();
          await painted();
          return [opened, shown - opened, performance.now() - shown];
        }"""
    )
    page.close()
    return [each / 1000 for each in times]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=3000)
    sizes = (MODELS, parser.parse_args().attempts)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        opening = []
        for count in sizes:
            run, page = synthetic_run(Path(folder, str(count)), count), Path(folder, f"{count}.html")
            started = time.process_time()
            page.write_text(report_html(merge([run])), encoding="utf-8")
            making = time.process_time() - started
            samples = [seconds_in_browser(browser, page) for _ in range(REPEATS)]
            opened, shown, filtered = map(median, zip(*samples, strict=True))
            opening.append(opened)
            saved = sum(file.stat().st_size for file in run.path.rglob("*.json"))
            print(
                f"{count} attempts: {saved / 1e6:.0f} MB saved, page {page.stat().st_size / 1e6:.1f} MB, "
                f"made in {making:.1f} s of CPU; opens in {opened:.2f} s, an attempt in {shown:.2f} s, "
                f"a filter in {filtered:.2f} s (medians of {REPEATS})"
            )
    print(f"The large page takes {opening[1] / opening[0]:.1f} times as long to open as the small one.")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
