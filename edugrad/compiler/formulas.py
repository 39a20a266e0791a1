"""How each pointwise primitive is spelled for one element. These are NumPy's functions, not operators."""

from edugrad.compiler.program import Primitive

# These read the same for whole arrays.
INFIX = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "equal": "{} == {}",
    "not_equal": "{} != {}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "greater": "{} > {}",
    "greater_equal": "{} >= {}",
    "bitwise_and": "{} & {}",
    "bitwise_or": "{} | {}",
    "bitwise_xor": "{} ^ {}",
}
# NumPy computes these for many elements at once, and a loop would call the C library for each.
LIBRARY = (
    *("log", "log1p", "log2", "log10", "expm1", "power", "sin", "cos", "tan", "sinh", "cosh"),
    *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
)
FORMULAS = {
    **INFIX,
    **{name: f"np.{name}({{}})" for name in (*LIBRARY, "sqrt", "floor", "ceil", "trunc", "rint", "invert")},
    **{name: f"{name}({{}})" for name in ("exp", "tanh", "erf")},
    **{name: f"{name}({{}}, {{}})" for name in ("maximum", "minimum")},
    "power": "np.power({}, {})",
    "absolute": "abs({})",
    "square": "{0} * {0}",
    "reciprocal": "{dtype}(1) / {0}",
    "positive": "{}",
    "isnan": "{0} != {0}",
    "isinf": "abs({}) == inf",
    "isfinite": "abs({}) < inf",
    "where": "{1} if {0} else {2}",
    "copy": "{}",
    "bitcast": "{source}({0}).view(np.{dtype})",
}


def is_slow(primitive: Primitive) -> bool:
    """Whether NumPy is quicker than a loop on a large array. `scalars` has a quick float32 exp and tanh."""
    is_double = primitive.output.dtype.itemsize == 8
    return primitive.name in LIBRARY or (primitive.name in ("exp", "tanh") and is_double)


def has_formula(primitive: Primitive) -> bool:
    """Where NumPy has rules of its own for integers, as for `2 ** -1` or `int(nan)`, it keeps the work."""
    kinds = {x.dtype.kind for x in primitive.inputs}
    if primitive.name in ("power", "reciprocal", "floor", "ceil", "trunc"):
        return kinds == {"f"}
    if primitive.name == "copy":
        return kinds != {"f"} or primitive.output.dtype.kind in "fb"
    return primitive.name in FORMULAS
