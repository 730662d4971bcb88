"""`contextbench init`."""

from __future__ import annotations

import json
import os
import re
import tomllib
from importlib import metadata
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote, urlsplit

import typer

from pytest_contextbench.cli.pytest_config import config_in, evals_config
from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.vendored import project_root

_SCAFFOLD = Path(__file__).with_name("scaffold")
_WORKFLOW = ".github/workflows/evals.yml"
_FIRST_EVAL = "tests/evals/file_operations/test_first_eval.py"
_NEXT = """
Next:
  pytest tests/evals --model reference  # a free self-check: no key, no download
{fetch}
With OPENAI_API_KEY set, pay for a few evals to learn the price of them all:
  pytest tests/evals --model openai:gpt-5.6-luna --eval-estimate"""
_FETCH = """\
  contextbench fetch                    # adds Context-Bench's 100 questions
  contextbench fetch bfcl               # adds BFCL's function calling cases
"""


def command(
    bare: Annotated[
        bool, typer.Option("--bare", help="Write a sample suite instead of the built-in evals.")
    ] = False,
) -> None:
    """Add the built-in evals and a GitHub Actions workflow to your project. Nothing is overwritten."""
    root = Path.cwd()
    source = install_source(metadata.distribution("pytest-contextbench").read_text("direct_url.json"), root)
    files = _files_in(_SCAFFOLD / "sample", "tests/evals/sample") if bare else _shipped_evals()
    files[_FIRST_EVAL] = (_SCAFFOLD / "test_first_eval.py.txt").read_text(encoding="utf-8")
    files[_WORKFLOW] = _workflow(source)
    # A new pytest.ini would hide the settings that the project has, or later puts in pyproject.toml.
    if not (config_in(root) or (root / "pyproject.toml").exists()):
        files["pytest.ini"] = "# Marks the project's root, where Context-Bench and runs are kept.\n[pytest]\n"

    written = [path for path, text in files.items() if _create(path, text)]

    notes = []
    if _WORKFLOW in written and not source:
        notes.append(
            "this installation came from a place that GitHub cannot reach. Before you use the workflow, "
            f"set CONTEXTBENCH_SOURCE in {_WORKFLOW} to a git URL, or to a path in your repository."
        )
    repository = next((up for up in (root, *root.parents) if (up / ".git").exists()), root)
    if _WORKFLOW in written and repository != root:
        notes.append(f"GitHub finds workflows only at the top of the repository, which is {repository}.")
    config = evals_config(root)
    if not bare and {config.parent if config else root, project_root(root)} != {root}:
        notes.append(
            "pytest settings in another folder move the project's root. So that pytest finds what "
            f"`contextbench fetch` saves, set CONTEXTBENCH_DATA to {root / 'vendor' / 'contextbench'}."
        )
    for note in notes:
        typer.echo(f"\nNote: {note}")
    typer.echo(_NEXT.format(fetch="" if bare else _FETCH))


def _shipped_evals() -> dict[str, str]:
    """All of tests/evals, and for each suite whose data is fetched, a file that keeps the data out of git."""
    # A wheel holds a copy of the folder, and an editable install has the checkout.
    places = (_SCAFFOLD / "evals", Path(__file__).parents[2] / "tests" / "evals")
    if (folder := next(filter(Path.is_dir, places), None)) is None:
        raise UserError("this installation lacks the built-in evals; install it again, or give --bare")
    files = _files_in(folder, "tests/evals")
    sources = {
        tomllib.loads(text).get("source", "builtin")
        for name, text in files.items()
        if name.endswith(".eval.toml")
    }
    ignore = "# `contextbench fetch` fills this folder.\n*\n!.gitignore\n"
    return files | {f"vendor/{source}/.gitignore": ignore for source in sorted(sources - {"builtin"})}


def _files_in(folder: Path, destination: str) -> dict[str, str]:
    paths = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {
        f"{destination}/{name.as_posix()}": path.read_text(encoding="utf-8")
        for name, path in paths.items()
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }


def install_source(direct_url: str | None, root: Path) -> str:
    """What pip on a runner can install, from PEP 610's record of this installation. Empty if nothing."""
    record = json.loads(direct_url or "{}")
    url = urlsplit(record.get("url", ""))
    if url.scheme == "file":
        path = Path(unquote(url.path)).resolve()
        inside = f"./{path.relative_to(root).as_posix()}" if path.is_relative_to(root) else ""
        return inside if re.fullmatch(r"[\w ./+-]+", inside) else ""
    # A query may be a signature, and a user name a token.
    if not url.hostname or url.query:
        return ""
    user = "git@" if url.scheme == "ssh" and url.username == "git" else ""
    address = f"{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}"
    if vcs := record.get("vcs_info"):
        address = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
    if folder := record.get("subdirectory"):
        address += f"#subdirectory={folder}"
    return f"pytest-contextbench @ {quote(address, safe='%+:/@#=[]')}"


def _workflow(source: str) -> str:
    """The scaffold is this project's own workflow, which installs the checkout."""
    install = (
        f"  CONTEXTBENCH_SOURCE: {json.dumps(source, ensure_ascii=False)}"
        " # Such as: pytest-contextbench[groq] @ git+https://HOST/PATH@COMMIT\n"
        f"  DEEPAGENTS: deepagents=={metadata.version('deepagents')}\n"
    )
    ours = (_SCAFFOLD / "evals.yml").read_text(encoding="utf-8")
    return re.sub(r"(?s)  CONTEXTBENCH_SOURCE: .*?constraints\.txt\n", lambda _: install, ours, count=1)


def _create(name: str, text: str) -> bool:
    if os.path.lexists(name):
        typer.echo(f"skipped  {name} (exists)")
        return False
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8", newline="\n") as file:
        file.write(text)
    typer.echo(f"wrote    {name}")
    return True
