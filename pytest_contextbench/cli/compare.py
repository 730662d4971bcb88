"""`contextbench compare`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pytest_contextbench.analysis.comparison import compare
from pytest_contextbench.analysis.merging import ModelResults, merge
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.saved_run import find_runs
from pytest_contextbench.reports.comparison_text import comparison_text
from pytest_contextbench.reports.terminal import field

_REGRESSION, _TOO_LITTLE = 1, 2


def command(
    base: Annotated[Path, typer.Argument(help="The run to compare against, or a folder of its shards.")],
    new: Annotated[
        Path, typer.Argument(help="The run to compare with BASE. It may be BASE again, with another model.")
    ],
    base_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model or variant to use from BASE.")
    ] = None,
    new_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model or variant to use from NEW.")
    ] = None,
    fail_on_regression: Annotated[
        bool,
        typer.Option(
            "--fail-on-regression",
            help="Exit 1 on a significant drop in correctness, and 2 if there is too little to judge.",
        ),
    ] = False,
    max_drop: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="Exit 1 if measured correctness fell by more than X (0 to 1), and 2 if cases are missing.",
        ),
    ] = None,
) -> None:
    """Compare two runs case by case, on correctness and efficiency."""
    if max_drop is not None and not 0 <= max_drop < 1:
        raise UserError(f"--max-drop is a fraction below 1, such as 0.05 for 5 points, not {max_drop:g}")
    before, after = _Side(base), _Side(new)
    if base.resolve() == new.resolve() and len(before.models) > 1 and not (base_model and new_model):
        raise UserError(f"{before}; choose two with --base-model and --new-model")
    absent, added = [], []
    if base_model or new_model or len(before.models) == len(after.models) == 1:
        names = [(base_model or before.match(new_model), new_model or after.match(base_model))]
    else:
        names = [(model, model) for model in before.models if model in after.models]
        absent = [model for model in before.models if model not in after.models]
        added = [model for model in after.models if model not in before.models]
        if not names:
            raise UserError(f"{before}, and {after}; choose with --base-model and --new-model")

    comparisons = [compare(before.results(one), after.results(other)) for one, other in names]
    typer.echo("\n\n".join(comparison_text(comparison, max_drop) for comparison in comparisons))
    for path, models in ((new, absent), (base, added)):
        if models:
            typer.echo(
                "\n".join(field("Warning", f"not compared because {path} lacks them: {', '.join(models)}"))
            )
    regressed, unknown = False, False
    if fail_on_regression:
        regressed = any(comparison.conclusion == "worse" for comparison in comparisons)
        unknown = any(comparison.shortfall for comparison in comparisons)
    if max_drop is not None:
        regressed |= any(comparison.dropped_over(max_drop) for comparison in comparisons)
        unknown |= any(comparison.missing for comparison in comparisons)
    if regressed:
        raise typer.Exit(_REGRESSION)
    # A model is absent when its whole CI job failed, which must not pass the gate.
    if unknown or (absent and (fail_on_regression or max_drop is not None)):
        raise typer.Exit(_TOO_LITTLE)


class _Side:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._merged = merge(find_runs([path]))
        self.models = list(dict.fromkeys(results.model for results in self._merged))

    def __str__(self) -> str:
        return f"{self._path} holds {', '.join(self.models)}"

    def match(self, other: str | None) -> str:
        """Its only model, or else the one that was chosen on the other side."""
        return other if other and len(self.models) > 1 else self.models[0]

    def results(self, model: str) -> ModelResults:
        found = [results for results in self._merged if results.model == model]
        if not found:
            raise UserError(f"{self}, and not {model}; choose with --base-model and --new-model")
        if len(found) > 1:
            paths = ", ".join(str(results.runs[0].path) for results in found)
            raise UserError(
                f"{self._path} holds runs of {model} under different settings ({paths}); name one run"
            )
        return found[0]
