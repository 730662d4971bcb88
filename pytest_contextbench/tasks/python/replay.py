"""Hands a resumed eval the turns that it has paid for, when only the judge's verdict was missing."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.trajectory import Trajectory, Turn, all_calls
from pytest_contextbench.tasks.python.conversation import Conversation
from pytest_contextbench.workspace.stores import is_within


class Replay:
    def __init__(self, saved: Attempt | None, trajectory: Trajectory | None) -> None:
        self._saved = saved
        self.trajectory = trajectory or Trajectory()
        self._left = list(self.trajectory.turns) if self.trajectory.replayable else []
        self.used: Attempt | None = None
        """The earlier attempt, once a turn of it has been reused."""

    def take(self, conversation: Conversation, system_prompt: str | None) -> list[Turn] | None:
        """The saved turns of this conversation, or None if it is not the one that was saved."""
        count = conversation.turns_used(self._left)
        turns, self._left = self._left[:count], self._left[count:]
        if not (
            [turn.prompt for turn in turns] == conversation.texts[:count]
            and (system_prompt or "") in self.trajectory.system_prompt
            and _began_with(turns[0], conversation.given)
        ):
            self._left = []
            return None
        self.used = self._saved
        return turns


def _began_with(turn: Turn, files: Mapping[str, str]) -> bool:
    """A test may make up new files each time. Only those that the agent left alone can be compared."""
    writes = [call for call in all_calls(turn.steps) if call.name in ("write_file", "edit_file", "delete")]
    paths = [path for call in writes if isinstance(path := call.args.get("file_path"), str)]
    changed = {posixpath.normpath("/" + path.lstrip("/")) for path in paths}
    return all(
        turn.files.get(path) == text or any(is_within(path, each) for each in changed)
        for path, text in files.items()
    )
