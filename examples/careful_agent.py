"""An agent of your own, under the same evals.

pytest tests/evals --model openai:gpt-5.6-luna --eval-agent examples.careful_agent:build
"""

from deepagents import create_deep_agent
from langchain.agents.middleware import ToolCallLimitMiddleware

PROMPT = """\
Search before you read, and make independent calls in one step.
When a search finds nothing, try other words before you conclude that there is no answer.
Before an action that cannot be undone, make sure that it is the one the user means."""

CHECKER = {
    "name": "checker",
    "description": "Checks one claim against the files. Use it when sources disagree.",
    "system_prompt": "Find what supports or contradicts the claim, and quote it with its path.",
}


def build(model, backend, system_prompt="", subagents=(), **extras):
    """`model` and `backend` come with every call. The rest come from evals that add to the agent."""
    return create_deep_agent(
        model,
        backend=backend,
        system_prompt=f"{PROMPT}\n\n{system_prompt}".strip(),
        subagents=[CHECKER, *subagents],
        middleware=[ToolCallLimitMiddleware(tool_name="task", run_limit=3)],
        **extras,
    )
