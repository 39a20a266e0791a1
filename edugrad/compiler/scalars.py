"""What a compiled loop calls for one element. This is the only file that imports numba.

The processor can work on 8 or 16 elements at once only if the loop calls nothing and does not branch.
So each function here is inlined, and float32 has an `exp` and a `tanh` of plain arithmetic.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.compiler import Compiler
from numba.extending import intrinsic

f32 = np.float32


class _LoopCompiler(Compiler):
    """numba's own pipeline, with three settings that `njit` has no arguments for."""

    vectorises_loops = True

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True  # no array that a loop writes overlaps another of its arrays
        config = numba.config  # numba compiles under a lock, so nobody else sees these
        before = config.LOOP_VECTORIZE, config.SLP_VECTORIZE
        config.LOOP_VECTORIZE, config.SLP_VECTORIZE = self.vectorises_loops, True
        try:
            return super().compile_extra(function)
        finally:
            config.LOOP_VECTORIZE, config.SLP_VECTORIZE = before


class _ShortLoopCompiler(_LoopCompiler):
    """LLVM would unroll a short inner loop and then vectorise the outer one, reading element by element."""

    vectorises_loops = False


def compiled(loop: Callable[..., Any], is_short: bool) -> Callable[..., Any]:
    """With NumPy's error model, dividing by 0 gives inf and does not raise."""
    pipeline = _ShortLoopCompiler if is_short else _LoopCompiler
    return numba.njit(loop, error_model="numpy", nogil=True, no_cfunc_wrapper=True, pipeline_class=pipeline)


inlined = numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _instruction(name: str, builder: Any, arguments: Any) -> Any:
    kind = arguments[0].type
    function = builder.module.declare_intrinsic(name, [kind], ir.FunctionType(kind, [kind] * len(arguments)))
    return builder.call(function, arguments)


@intrinsic
def _multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, a, a), lambda context, builder, signature, values: _instruction(
        "llvm.fmuladd", builder, values
    )


def _reduction(for_floats: Callable[..., Any], for_others: Callable[..., Any]) -> Any:
    """Two numbers of one dtype make a third, and the loop may combine its elements in any order."""

    def typed(context: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if isinstance(a, numba.types.Float):
                return for_floats(builder, values)
            return context.compile_internal(builder, for_others, signature, values)

        return a(a, a), generate

    return intrinsic(typed)


plus = _reduction(lambda builder, values: builder.fadd(*values, flags=["reassoc"]), lambda a, b: a + b)
larger = _reduction(lambda *given: _instruction("llvm.maximum", *given), lambda a, b: a if a > b else b)
smaller = _reduction(lambda *given: _instruction("llvm.minimum", *given), lambda a, b: a if a < b else b)


@inlined
def maximum(a: Any, b: Any) -> Any:
    return a if (a > b) | (a != a) else b


@inlined
def minimum(a: Any, b: Any) -> Any:
    return a if (a < b) | (a != a) else b


@inlined
def within(index: Any, length: int) -> Any:
    """A negative index counts from the end."""
    index = np.int64(index)
    return np.int64(min(np.uint64(index + length if index < 0 else index), np.uint64(length - 1)))


@inlined
def _reduced(x: Any) -> tuple[Any, Any]:
    """An integer n and a small `rest`, such that `exp(x)` is `2**n * (1 + rest)`."""
    shifted = _multiply_add(x, f32(1 / math.log(2)), f32(1.5 * 2**23))  # so large that it has no fraction
    n = shifted - f32(1.5 * 2**23)
    r = _multiply_add(n, f32(-0.693359375), x)  # log(2) in two parts, of which the first multiplies exactly
    r = _multiply_add(n, f32(0.693359375 - math.log(2)), r)
    series = _multiply_add(r, f32(1 / 5040), f32(1 / 720))
    series = _multiply_add(r, series, f32(1 / 120))
    series = _multiply_add(r, series, f32(1 / 24))
    series = _multiply_add(r, series, f32(1 / 6))
    series = _multiply_add(r, series, f32(1 / 2))
    return np.int32(f32(shifted).view(np.int32) - 0x4B400000), _multiply_add(r * r, series, r)


@inlined
def _two_to_the(n: Any) -> Any:
    return np.int32((n + 127) << 23).view(np.float32)


@inlined
def _exp32(x: Any) -> Any:
    vanishes = x < f32(-104)  # these skip the arithmetic, since processors are slow to underflow
    n, rest = _reduced(f32(0) if vanishes else f32(89) if x > f32(89) else x)
    half = np.int32(n >> 1)  # 2**n alone may be out of range where the result is not
    return f32(0) if vanishes else (f32(1) + rest) * _two_to_the(half) * _two_to_the(np.int32(n - half))


@inlined
def _tanh32(x: Any) -> Any:
    """From `exp(2x) - 1`, which is computed without a subtraction that would lose a tiny x."""
    n, rest = _reduced(f32(2) * (f32(10) if abs(x) > f32(10) else abs(x)))
    grown = _multiply_add(_two_to_the(n), rest, _two_to_the(n) - f32(1))
    return np.copysign(grown / (grown + f32(2)), x)


def _by_width(for_float32: Any, for_float64: Any) -> Any:
    def function(x: Any) -> Any: ...

    @numba.extending.overload(function, jit_options={"forceinline": True})
    def choose(x):  # type: ignore[no-untyped-def]  # numba wants the very signature that it returns
        chosen = for_float32 if x == numba.float32 else for_float64
        return lambda x: chosen(x)

    return function


FUNCTIONS = {
    "exp": _by_width(_exp32, math.exp),
    "tanh": _by_width(_tanh32, math.tanh),
    "erf": math.erf,
    "maximum": maximum,
    "minimum": minimum,
    "plus": plus,
    "larger": larger,
    "smaller": smaller,
    "within": within,
}
