import asyncio
from pathlib import Path

from deepagents import create_deep_agent
from langchain.agents.middleware import ToolRetryMiddleware

from pytest_contextbench.agent.limits import Meter
from pytest_contextbench.agent.recorder import Recorder
from pytest_contextbench.agent.turns import bad_ending, run_turn
from pytest_contextbench.models.providers import build_model
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.runner.coordinator import Ledger
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.workspace.sandbox.limits import SandboxError
from tests.doubles.provider import play, tool
from tests.harness import MODEL

SETTINGS = Settings(
    models={MODEL: {}},
    judge=None,
    judge_errors="error",
    agent=None,
    toolset="shell",
    sandbox=None,
    trials=1,
    concurrency=1,
    max_steps=9,
    timeout_s=60,
    budget_usd=None,
    prices=(),
)


def test_a_sandbox_fault_that_the_agent_swallows_is_still_an_error(provider):
    def shell() -> str:
        """Run a command."""
        raise SandboxError("the sandbox did not start")

    provider.agent = play(tool("shell"), "I give up.")
    agent = create_deep_agent(
        build_model(MODEL, {}), [shell], middleware=[ToolRetryMiddleware(max_retries=0)]
    )
    books = Ledger(
        Path("unopened"), resume=False, budget_usd=None, prices=Prices(), max_failures=0, on_done=print
    )
    recorder = Recorder(Meter(MODEL, SETTINGS, Prices(), books))

    turn, _ = asyncio.run(run_turn(agent, {"messages": "Go."}, prompt="Go.", thread="t", recorder=recorder))
    ending = bad_ending(Attempt(model=MODEL, suite="s", case_id="c", category="retrieval"), recorder, None)

    assert turn.answer == "I give up."
    assert (ending.status, ending.reason, ending.message) == ("error", "setup", "the sandbox did not start")
