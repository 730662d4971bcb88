"""Plans as JSON: a list with one object for each operation, which error messages call a step."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, cast

from pytest_contextbench.tasks.corpus import plans
from pytest_contextbench.tasks.corpus.plans import Chain, Column, Measure, Operation, Order, Plan, PlanError
from pytest_contextbench.tasks.corpus.tables import comparable

MAX_LENGTH = 200
MAX_NESTING = 50

# The other keys that each operator accepts. None allows any key, as these are a record's field names.
_OPERATORS: dict[str, set[str] | None] = {
    "find": None,
    "has": None,
    "lacks": None,
    "same": set(),
    "keep": {"min", "max"},
    "rank": {"top", "per"},
    "within": set(),
    "union": set(),
    "compare": {"by"},
}
_NAME = r"[\w-]+"
_MEASURE = re.compile(rf"(count)\(({_NAME})()\)|(sum|min|max)\(({_NAME})\.({_NAME})\)")


def parse_plan(data: object) -> Plan:
    """Raises PlanError, which gives the position of the faulty operation."""
    match data:
        case [*ops, {"total": measures, **rest}] if not rest:
            total = tuple(_measure(_text(measure, "total")) for measure in _as_list(measures, "total"))
            if any(measure.aggregate not in ("count", "sum") for measure in total):
                raise PlanError("`total` adds up only count(TABLE) and sum(TABLE.FIELD)")
            return Plan(_chain(ops, 0) if ops else (plans.Has(plans.PEOPLE),), total)
    return Plan(_chain(data, 0))


def plan_json(plan: Plan) -> list[dict[str, Any]]:
    """The inverse of `parse_plan`."""
    total = [{"total": [str(measure) for measure in plan.total]}] if plan.total else []
    return [*map(operation_json, plan.chain), *total]


def operation_json(op: Operation) -> dict[str, Any]:
    match op:
        case plans.Lookup(table, where):
            return {type(op).__name__.lower(): table, **dict(where)}
        case plans.Same(column):
            return {"same": str(column)}
        case plans.Keep(measure, low, high):
            return _without_none(keep=str(measure), min=low, max=high)
        case plans.Rank(by, top, per):
            return _without_none(rank=list(map(str, by)), top=top if top > 1 else None, per=per and str(per))
        case plans.Within(chain):
            return {"within": list(map(operation_json, chain))}
        case plans.Union(chains):
            return {"union": [list(map(operation_json, chain)) for chain in chains]}
        case plans.Compare(chains, by):
            return {
                "compare": [list(map(operation_json, chain)) for chain in chains],
                "by": list(map(str, by)),
            }


def _without_none(**keys: object) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def _chain(data: object, nesting: int) -> Chain:
    if not isinstance(data, list) or not data:
        raise PlanError('must be a list of steps, such as [{"find": "pets", "name": "Rex"}]')
    if len(data) > MAX_LENGTH or nesting > MAX_NESTING:
        raise PlanError(f"over the limit of {MAX_LENGTH} steps in a chain or {MAX_NESTING} levels of chains")
    ops: list[Operation] = []
    for number, written in enumerate(data, 1):
        try:
            op = _operation(written, nesting)
            if ops and isinstance(op, plans.Find | plans.Union | plans.Compare):
                raise PlanError("`find`, `union` and `compare` start a chain; use `has` or `within` here")
            if not ops and isinstance(op, plans.Same):
                raise PlanError("`same` needs a step before it")
        except PlanError as error:
            raise PlanError(f"step {number}: {error}") from None
        ops.append(op)
    return tuple(ops)


def _operation(data: object, nesting: int) -> Operation:
    named = [key for key in data if key in _OPERATORS] if isinstance(data, dict) else []
    if not isinstance(data, dict) or len(named) != 1:
        raise PlanError(f"must be an object with one of {', '.join(_OPERATORS)}; `total` stands alone, last")
    rest = dict(data)
    operator = named[0]
    subject = rest.pop(operator)
    allowed = _OPERATORS[operator]
    if allowed is not None and (unknown := rest.keys() - allowed):
        raise PlanError(f"{min(unknown)!r} is not a key of `{operator}`")
    match operator:
        case "find" if not rest:
            raise PlanError('`find` needs a field to look for, such as "name": "Rex"')
        case "find":
            return plans.Find(_table(subject, operator), _where(rest))
        case "has" | "lacks":
            return (plans.Has if operator == "has" else plans.Lacks)(_table(subject, operator), _where(rest))
        case "same":
            return plans.Same(_column(_text(subject, operator)))
        case "keep" if not rest:
            raise PlanError("`keep` needs `min`, `max` or both")
        case "keep":
            return plans.Keep(_measure(_text(subject, operator)), *_bounds(rest))
        case "rank":
            top = rest.get("top", 1)
            if type(top) is not int or top < 1:
                raise PlanError("`top` must be a whole number, 1 or more")
            per = _column(_text(rest["per"], "per")) if "per" in rest else None
            return plans.Rank(_orders(subject, operator), top, per)
        case "within":
            return plans.Within(_chain(subject, nesting + 1))
    if not isinstance(subject, list) or not 2 <= len(subject) <= MAX_LENGTH:
        raise PlanError(f"`{operator}` must be a list of 2 to {MAX_LENGTH} chains")
    chains = tuple(_chain(chain, nesting + 1) for chain in subject)
    if operator == "union":
        return plans.Union(chains)
    return plans.Compare(chains, _orders(rest.get("by"), "by"))


def _text(value: object, key: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
        raise PlanError(f"{key!r} must be a string or a number")
    # Use the spelling that the dataset reader kept, so that 1.10 matches the text 1.10 and not 1.1.
    return str(getattr(value, "spelling", value)).strip()


def _as_list(value: object, key: str) -> list[object]:
    if isinstance(value, str):
        return [value]
    if not isinstance(value, list) or not 1 <= len(value) <= MAX_LENGTH:
        raise PlanError(f"`{key}` must be a string or a list of 1 to {MAX_LENGTH} strings")
    return value


def _table(value: object, key: str) -> str:
    if not re.fullmatch(_NAME, table := _text(value, key)):
        raise PlanError(f'`{key}` must name a file without its .txt, such as "pets"')
    return table


def _where(fields: dict[str, object]) -> plans.Where:
    return tuple((field, _text(value, field)) for field, value in fields.items())


def _bounds(keys: dict[str, object]) -> tuple[str | None, str | None]:
    texts = {key: _text(keys[key], key) for key in ("min", "max") if key in keys}
    values = []
    for key, text in texts.items():
        if (value := comparable(text)) is None:
            raise PlanError(f"`{key}` must be a number, or a date such as 2025-01-31")
        values.append(value)
    if values[0] > values[-1]:
        raise PlanError("`min` is above `max`, so nobody could be kept")
    return texts.get("min"), texts.get("max")


def _orders(value: object, key: str) -> tuple[Order, ...]:
    return tuple(_order(_text(order, key)) for order in _as_list(value, key))


@lru_cache(maxsize=512)
def _order(text: str) -> Order:
    match text.split():
        case ["highest", measure]:
            return Order("highest", _measure(measure))
        case ["lowest", measure]:
            return Order("lowest", _measure(measure))
    raise PlanError(f'{text[:80]!r} is not an order, such as "highest count(pets)" or "lowest people.dob"')


@lru_cache(maxsize=512)
def _measure(text: str) -> Measure:
    if found := _MEASURE.fullmatch(text):
        aggregate, table, field = found.groups()[:3] if found[1] else found.groups()[3:]
        return Measure(cast("plans.Aggregate", aggregate), table, field or None)
    if re.fullmatch(rf"{_NAME}\.{_NAME}", text):
        return Measure(None, *text.split("."))
    raise PlanError(
        f"{text[:80]!r} is not a measure: count(TABLE), or TABLE.FIELD alone or in sum(), min() or max()"
    )


@lru_cache(maxsize=512)
def _column(text: str) -> Column:
    if not re.fullmatch(rf"{_NAME}\.{_NAME}", text):
        raise PlanError(f'{text[:80]!r} is not a column, such as "addresses.state"')
    return Column(*text.split("."))
