"""Where a run can be seen in LangSmith."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from pytest_contextbench.records.run_writer import write_whole

LINKS = "links.json"


class ExperimentLink(BaseModel, frozen=True):
    name: str
    url: str


class Links(BaseModel):
    experiments: dict[str, ExperimentLink] = Field(default_factory=dict)
    """By model."""
    attempts: dict[str, str] = Field(default_factory=dict)
    """The URL of each attempt's trace, by attempt id."""


def read_links(run: Path) -> Links:
    """Empty for a run that was never sent. Uploading again restores a damaged file."""
    try:
        return Links.model_validate_json((run / LINKS).read_bytes())
    except (OSError, ValidationError):
        return Links()


def write_links(run: Path, links: Links) -> None:
    write_whole(run / LINKS, links.model_dump_json())
