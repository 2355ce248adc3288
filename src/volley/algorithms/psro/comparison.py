"""Says whether a policy that a user added is better than its parent."""

import math

from pydantic import BaseModel

_SIGNIFICANCE = 2  # A difference counts from this many standard errors.
_SAME_SCORE = 1e-9


class Comparison(BaseModel):
    """Holds the scores of a new policy and its parent, against the mixture that it then joined.

    Their later scores cannot tell, since all the policies in an equilibrium score the same.

    Attributes:
        score: The new policy's payoff.
        parent: Its parent, or a blend's best part. It is empty if the population had neither.
        parent_score: That policy's payoff, or else the payoff of the side's own mixture.
        error: The standard error of the difference.
        nash_conv: In an exact game, the mixture's `nash_conv` before and after the policy joined.
    """

    score: float
    parent: str
    parent_score: float
    error: float
    nash_conv: tuple[float, float] | None = None

    def summary(self) -> str:
        """Returns the comparison in a sentence or two."""
        gain, other = self.score - self.parent_score, self.parent or "the mixture"
        if abs(gain) > _SIGNIFICANCE * self.error + _SAME_SCORE:
            verdict = "better than" if gain > 0 else "worse than"
        else:
            verdict = "not clearly different from" if self.error else "as good as"
        digits = max(3, 1 - math.floor(math.log10(abs(gain)))) if abs(gain) > _SAME_SCORE else 3
        error = f", with a standard error of {self.error:.2g}" * bool(self.error)
        text = (
            f"It is {verdict} {other}: against the mixture before it joined, it scored "
            f"{self.score:+z.{digits}f} and {other} {self.parent_score:+z.{digits}f}{error}."
        )
        if self.nash_conv:
            text += " nash_conv went from {:z.4f} to {:z.4f}.".format(*self.nash_conv)
        return text
