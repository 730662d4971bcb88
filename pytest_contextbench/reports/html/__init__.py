"""The report as one page that needs no network."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from string import ascii_uppercase

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pytest_contextbench.analysis.choice import DEFAULT_MARGIN
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.scorecard import SELF_CHECK_LABEL
from pytest_contextbench.plain import inert
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports import figures
from pytest_contextbench.reports.html import charts
from pytest_contextbench.reports.html.attempt_data import addresses, attempt_data, listing
from pytest_contextbench.reports.html.trend import trends
from pytest_contextbench.reports.leaderboards import LEGEND, all_warnings, facts, leaderboards, web_link


def report_html(
    merged: Sequence[ModelResults], min_correctness: float | None = None, margin: float = DEFAULT_MARGIN
) -> str:
    every = leaderboards(merged, min_correctness, margin)
    cards = [card for board in every for card in board.cards]
    numbers = {id(card): number for number, card in enumerate(cards)}
    style = _assets("page.css", "charts.css", "attempts.css", "sides.css")
    script = _assets("page.js", "detail.js", "sides.js", "table.js", "dialog.js", "address.js")
    theme = _assets("theme.js")
    listed = listing(cards)
    address_of = addresses(listed)
    index, details = attempt_data(listed, address_of)
    environment = Environment(
        loader=PackageLoader(__name__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: inert(value) if type(value) is str else value,
    )
    environment.globals.update(
        charts=charts,
        figures=figures,
        dollars=dollars,
        facts=facts,
        web_link=web_link,
        number_of=lambda card: numbers[id(card)],
        address_of=lambda attempt: address_of[id(attempt)],
        letter=_letter,
        SELF_CHECK_LABEL=SELF_CHECK_LABEL,
    )
    return environment.get_template("page.html.j2").render(
        boards=every,
        trends=trends(merged),
        cards=cards,
        warnings=all_warnings(every),
        legend=LEGEND,
        started=min((run.manifest.created_at for results in merged for run in results.runs), default=None),
        suites=sorted({suite for board in every for suite in board.groups("suite")}),
        index=index,
        details=details,
        style=style,
        script=script,
        theme=theme,
        policy=(
            f"default-src 'none'; style-src '{_digest(style)}'; "
            f"script-src '{_digest(theme)}' '{_digest(script)}'; "
            "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        ),
    )


def _assets(*names: str) -> Markup:
    return Markup("\n".join((files(__name__) / "assets" / name).read_text("utf-8") for name in names))


def _digest(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"


def _letter(number: int) -> str:
    """Marks a model in every chart, so that colour is never the only sign."""
    lap, place = divmod(number, len(ascii_uppercase))
    return f"{ascii_uppercase[place]}{lap or ''}"
