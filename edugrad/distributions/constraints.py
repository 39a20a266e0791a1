"""Sets of values: those that a distribution's parameter may take, and those that it may draw."""

from __future__ import annotations

from collections.abc import Callable

from edugrad._tensor import Tensor


class Constraint:
    """A set, with the name that errors give it. `check(value)` says which elements or rows belong."""

    def __init__(self, name: str, check: Callable[[Tensor], Tensor]) -> None:
        self.name, self.check = name, check

    def __repr__(self) -> str:
        return self.name


def greater_than(lower_bound: float | Tensor) -> Constraint:
    """The numbers above a bound, which is not one of them."""
    return Constraint(f"GreaterThan(lower_bound={lower_bound})", lambda value: value > lower_bound)


def less_than(upper_bound: float | Tensor) -> Constraint:
    """The numbers below a bound, which is not one of them."""
    return Constraint(f"LessThan(upper_bound={upper_bound})", lambda value: value < upper_bound)


def interval(lower_bound: float | Tensor, upper_bound: float | Tensor) -> Constraint:
    """The numbers between two bounds, with both bounds."""
    return Constraint(
        f"Interval(lower_bound={lower_bound}, upper_bound={upper_bound})",
        lambda value: (value >= lower_bound) & (value <= upper_bound),
    )


def integer_interval(lower_bound: int, upper_bound: int) -> Constraint:
    """The whole numbers between two bounds, with both bounds, in any dtype."""
    between = interval(lower_bound, upper_bound)
    return Constraint(f"Integer{between}", lambda value: between.check(value) & (value % 1 == 0))


def multinomial(total_count: int) -> Constraint:
    """Rows of counts that add up to no more than `total_count`."""
    return Constraint("Multinomial()", lambda value: (value >= 0).all(-1) & (value.sum(-1) <= total_count))


real = Constraint("Real()", lambda value: ~value.isnan())
real_vector = Constraint("IndependentConstraint(Real(), 1)", lambda value: real.check(value).all(-1))
boolean = Constraint("Boolean()", lambda value: (value == 0) | (value == 1))
simplex = Constraint("Simplex()", lambda value: (value >= 0).all(-1) & ((value.sum(-1) - 1).abs() < 1e-6))
positive = greater_than(0.0)
unit_interval = interval(0.0, 1.0)
