"""Builds a suite from a `*.eval.toml` file, or from a JSONL file and its neighbours."""

from __future__ import annotations

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from pytest_contextbench.errors import UserError, describe_invalid
from pytest_contextbench.suites.case import Suite
from pytest_contextbench.suites.corpus import load_corpus
from pytest_contextbench.suites.dataset import Label, Tier, read_cases
from pytest_contextbench.suites.rubric import GENERAL_RUBRIC, check_rubric
from pytest_contextbench.suites.text import read_text
from pytest_contextbench.suites.vendored import verified_data

BUILTIN_DIR = Path(__file__).with_name("builtin")


class _SuiteFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Label = None
    source: Literal["contextbench", "builtin"] | None = None
    dataset: str
    corpus: str = "files"
    rubric: str | None = None
    category: Label = None
    tier: Tier = "baseline"


def find_suite(name_or_path: str, root: Path) -> Suite:
    """The suite that a command's SUITE argument names: `cloud`, `builtin`, a suite file or its folder."""
    if name_or_path == "cloud":
        return _build(
            _SuiteFile(source="contextbench", dataset="filesystem_cloud.jsonl"), "cloud", root, root
        )
    if name_or_path == "builtin":
        return _build(_SuiteFile(source="builtin", dataset="questions.jsonl"), "builtin", root, root)
    path = Path(name_or_path)
    if path.is_dir():
        found = sorted(path.glob("*.eval.toml")) or sorted(path.glob("*.jsonl"))
        if len(found) != 1:
            raise UserError(f"{path}: holds {len(found)} suite files; name one *.eval.toml or .jsonl file")
        path = found[0]
    if not path.exists():
        raise UserError(f"{path}: no such suite; give `cloud`, `builtin` or a path")
    return load_suite(path, root)


def load_suite(path: Path, root: Path) -> Suite:
    """`root` is the project's root, under which the Context-Bench data is kept by default."""
    if path.suffix.lower() == ".jsonl":
        return _build(_SuiteFile(dataset=path.name), path.stem.removeprefix("eval_"), path.parent, root)
    try:
        config = _SuiteFile.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: invalid TOML: {error}") from None
    except ValidationError as error:
        raise UserError(f"{path}: {describe_invalid(error)}") from None
    return _build(config, config.name or path.name.removesuffix(".eval.toml"), path.parent, root)


def _build(config: _SuiteFile, name: str, folder: Path, root: Path) -> Suite:
    if config.source is not None:
        folder = BUILTIN_DIR if config.source == "builtin" else verified_data(root)
    dataset = folder / config.dataset
    cases = read_cases(dataset, suite=name, category=config.category or "retrieval", tier=config.tier)

    if dataset.resolve().is_relative_to((folder / config.corpus).resolve()):
        raise UserError(f"{dataset}: lies inside the corpus, where the agent could read the key; move it out")
    try:
        corpus = load_corpus(folder / config.corpus)
    except UserError as error:
        raise UserError(f"{dataset}:1: cannot load its corpus: {error}") from None

    rubric_path = folder / (config.rubric or "rubric.txt")
    if config.rubric is None and not rubric_path.exists():
        rubric_path = GENERAL_RUBRIC
    rubric = read_text(rubric_path)
    check_rubric(rubric, rubric_path, cases, dataset)

    content = [[case.id, case.input, case.ground_truth, case.rubric_vars] for case in cases]
    digest = hashlib.sha256(json.dumps([content, corpus.digest, rubric], sort_keys=True).encode()).hexdigest()
    return Suite(name=name, dataset=dataset, cases=cases, corpus=corpus, rubric=rubric, digest=digest)
