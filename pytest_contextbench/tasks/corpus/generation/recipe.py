"""What to generate, and the limits on it."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from pytest_contextbench.errors import UserError

DEFAULT_HOPS = 2
LIMITS = {"seed": (0, 2**64 - 1), "people": (20, 20_000), "questions": (1, 10_000), "hops": (2, 12)}
QUESTIONS_PER_PERSON = 10
# A chain never revisits a person, and some people are dead ends.
PEOPLE_PER_HOP = 10
KEY_PERCENT = 3


@dataclass(frozen=True, kw_only=True, slots=True)
class Recipe:
    """The generator's options. Raises UserError if one is out of range or there are too few people."""

    seed: int
    people: int
    questions: int
    hops: int = DEFAULT_HOPS

    def __post_init__(self) -> None:
        for option, (low, high) in LIMITS.items():
            if not low <= getattr(self, option) <= high:
                raise UserError(f"--{option} must be from {low:,} to {high:,}")
        # Six of the eight types are answered by a name.
        named = self.questions * 6 // 8
        needs = {
            f"{self.questions:,} distinct questions": -(-self.questions // QUESTIONS_PER_PERSON),
            f"{self.questions:,} questions with {self.key_rule}": -(-named // self.max_key_uses),
            f"chains of {self.hops} hops": self.hops * PEOPLE_PER_HOP,
        }
        goal = max(needs, key=needs.__getitem__)
        if self.people < needs[goal]:
            raise UserError(
                f"{self.people:,} people are too few for {goal}; it takes at least {needs[goal]:,}"
            )

    @property
    def max_key_uses(self) -> int:
        return max(2, self.questions * KEY_PERCENT // 100)

    @property
    def key_rule(self) -> str:
        share = f" ({KEY_PERCENT}% of the suite)" if self.questions >= 100 else ""
        return f"no key used more than {self.max_key_uses} times{share}"

    @property
    def name(self) -> str:
        """Encodes every option, so that results on different suites are never merged."""
        deeper = f"-h{self.hops}" if self.hops != DEFAULT_HOPS else ""
        return f"seed{self.seed}-p{self.people}-q{self.questions}{deeper}"

    @property
    def command(self) -> str:
        return "contextbench generate DIR " + " ".join(f"--{name} {getattr(self, name)}" for name in LIMITS)

    def random(self, purpose: str) -> Random:
        """An independent generator for each purpose. A string seed does not depend on hash randomisation."""
        return Random(f"{purpose} {self.seed}")
