"""What every answer comes with."""


class Bracket:
    """`lower <= the value <= upper`, proved by the strategies that come with it."""

    lower: float
    upper: float

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    @property
    def value(self) -> float:
        """The middle of the bracket."""
        return (self.lower + self.upper) / 2
