"""Steps and hops in a few words each."""

from __future__ import annotations

from pytest_contextbench.tasks.corpus.outcomes import Hop
from pytest_contextbench.tasks.corpus.plans import (
    Compare,
    Find,
    Has,
    Keep,
    Lacks,
    Operation,
    Rank,
    Same,
    Union,
    Where,
    Within,
)
from pytest_contextbench.tasks.corpus.tables import Tables

_NAMED = 2


def told(op: Operation) -> str:
    match op:
        case Find(table, where):
            return f"find {_records(table, where)}"
        case Has(table, where):
            return f"has {_records(table, where)}"
        case Lacks(table, where):
            return f"lacks {_records(table, where)}"
        case Same(column):
            return f"same {column}"
        case Keep(measure, low, high):
            return str(measure) + (f" from {low}" if low else "") + (f" up to {high}" if high else "")
        case Rank(by, top, per):
            orders = ", then ".join(map(str, by))
            return (f"top {top} by " if top > 1 else "") + orders + (f" per {per}" if per else "")
        case Within(chain):
            return f"within {told(chain[-1])}"
        case Union():
            return "all of those"
        case Compare(_, by):
            return f"compare by {', then '.join(map(str, by))}"


def left_by(hop: Hop, tables: Tables) -> str:
    """Whom the hop leaves, after the values that it followed."""
    if len(hop.people) > _NAMED:
        who = f"{len(hop.people)} people"
    else:
        who = ", ".join(sorted(map(tables.name, hop.people))) or "nobody"
    return f"{', '.join(hop.values)}, {who}" if 0 < len(hop.values) <= _NAMED else who


def _records(table: str, where: Where) -> str:
    return " ".join([table, *(f"{field} {value!r}" for field, value in where)])
