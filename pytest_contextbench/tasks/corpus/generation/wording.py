"""Puts a generated plan into words. It sees only the plan, so the text cannot leak the key."""

from __future__ import annotations

from random import Random
from string import ascii_uppercase

from pytest_contextbench.tasks.corpus import plans
from pytest_contextbench.tasks.corpus.generation import vocabulary
from pytest_contextbench.tasks.corpus.plans import Chain, Measure, Operation, Order, Plan


def question_text(plan: Plan, rng: Random) -> str:
    return _QuestionWriter(rng).question(plan)


class _QuestionWriter:
    """Labels each intermediate person ("Person A"), because deeply nested clauses are unreadable."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._labels = (f"Person {letter}" for letter in ascii_uppercase)
        self._sentences: list[str] = []

    def question(self, plan: Plan) -> str:
        first, last = plan.chain[0], plan.chain[-1]
        if isinstance(first, plans.Compare):
            self._compare(first)
        elif not plan.total:
            self._who(plan.chain)
        elif isinstance(last, plans.Rank) and last.top == 1:
            self._total(plan.total, self._person(plan.chain))
        else:
            self._total(plan.total, self._people(plan.chain))
        if not plan.total:
            self._say(
                "Give the person's full name.", "Answer with a full name.", "Reply with their full name."
            )
        return " ".join(self._sentences)

    def _compare(self, op: plans.Compare) -> None:
        one, other = map(self._person, op.chains)
        (order,) = op.by
        wins = self._rng.choice(vocabulary.COMPARISONS[order])
        self._say(f"Of {one} and {other}, who {wins}?", f"Compare {one} with {other}: which of them {wins}?")

    def _who(self, chain: Chain) -> None:
        last = chain[-1]
        if isinstance(last, plans.Rank):
            self._say(f"{self._among(chain[:-1])}, {self._any('who', 'which one')} {self._best(last.by[0])}?")
            self._tie_breaks(last.by[1:])
        else:
            among, condition = self._among(chain[:-1]), self._condition(last)
            self._say(
                f"{among}, look for those who {condition}. There is just one: who is it?",
                f"{among}, pick out any who {condition}. Who is the only match?",
            )

    def _total(self, measures: tuple[Measure, ...], holder: str) -> None:
        if measures[0].aggregate == "sum":
            amounts = f"{self._rng.choice(vocabulary.SUMS[measures[0]])} held by {holder}"
            self._say(
                f"What do {amounts} add up to, in dollars and cents?",
                f"Add up {amounts}. What is the sum, to the cent?",
            )
        else:
            *others, last = (vocabulary.COUNTED[measure.table][1] for measure in measures)
            things = f"{', '.join(others)} and {last}"
            self._say(
                f"Count the {things} that belong to {holder}. What single number do they add up to?",
                f"Taken together, how many {things} belong to {holder}? Give one number.",
            )

    def _person(self, chain: Chain) -> str:
        """Adds the sentences that identify the chain's one person, and returns a phrase that names them."""
        last = chain[-1]
        if isinstance(last, plans.Find):
            where = {field: text.lower() if field == "species" else text for field, text in last.where}
            return self._rng.choice(vocabulary.ANCHORS[last.table, tuple(where)]).format(**where)
        assert isinstance(last, plans.Rank)
        among, best = self._among(chain[:-1]), self._best(last.by[0])
        label = next(self._labels)
        self._say(f"{among}, {label} is the one who {best}.", f"{among}, let {label} be whoever {best}.")
        self._tie_breaks(last.by[1:])
        return label

    def _people(self, chain: Chain) -> str:
        """As `_person`, for a chain that ends with several."""
        last = chain[-1]
        if isinstance(last, plans.Rank):
            (order,) = last.by
            kept = self._rng.choice(vocabulary.TOP_FEW[order]).format(last.top)
        else:
            kept = f"those who {self._condition(last)}"
        self._say(f"{self._among(chain[:-1])}, {self._any('keep', 'select')} only {kept}.")
        return self._any("the people who remain", "that smaller group")

    def _among(self, chain: Chain) -> str:
        """The opening of a sentence about the people of a chain's last hop."""
        hop = max(index for index, op in enumerate(chain) if isinstance(op, plans.Same))
        link = self._link(chain[: hop + 1])
        conditions = [self._condition(op) for op in chain[hop + 1 :]]
        if self._rng.random() < 0.5:
            # The link goes last, since a condition after it could be read as describing the person in it.
            opening = self._any("Among the people", "Of all those", "Out of the people")
            return f"{opening} who {' and also '.join([*conditions, link])}"
        self._say(*(f"{verb} the people who {link}." for verb in ("Consider", "Look at", "List")))
        for condition in conditions:
            self._say(f"Keep only those who {condition}.", f"Narrow them down to those who {condition}.")
        if conditions:
            return self._any("Of those left", "Among the ones you kept")
        return self._any("Among them", "In that group")

    def _link(self, chain: Chain) -> str:
        last = chain[-1]
        assert isinstance(last, plans.Same)
        return self._rng.choice(vocabulary.LINKS[last.column]).format(self._person(chain[:-1]))

    def _condition(self, op: Operation) -> str:
        if isinstance(op, plans.Within):
            return self._link(op.chain)
        assert isinstance(op, plans.Filter)
        return self._rng.choice(vocabulary.FILTERS[op])

    def _tie_breaks(self, orders: tuple[Order, ...]) -> None:
        for number, best in enumerate(map(self._best, orders)):
            if number:
                self._say(f"If some are still tied, take the one of them who {best}.")
            else:
                self._say(
                    f"If several tie on that, take the one of them who {best}.",
                    f"A tie goes to whichever of the tied people {best}.",
                )

    def _best(self, order: Order) -> str:
        return self._rng.choice(vocabulary.ORDERS[order])

    def _any(self, *phrases: str) -> str:
        return self._rng.choice(phrases)

    def _say(self, *sentences: str) -> None:
        self._sentences.append(self._any(*sentences))
