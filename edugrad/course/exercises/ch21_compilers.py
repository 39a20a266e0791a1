"""Chapter 21: compilers."""

from edugrad.course.exercises.kinds import Fix, Predict

# Cases write their steps as the chapter's `show` prints them.
STEPS = """
    import re
    from collections import namedtuple

    Step = namedtuple("Step", "name operator inputs")

    def parse(text):
        found = re.findall(r"(\\w+) = (\\w+)\\((.*?)\\)", text)
        return [Step(name, operator, inputs.split(", ")) for name, operator, inputs in found]
"""

EXERCISES = [
    Predict(
        "count_the_traces",
        code="""
            from edugrad import compiler

            log = []


            @compiler.jit(backend="numpy")
            def scaled(x, factor):
                log.append(factor)
                return x * factor


            scaled(edugrad.ones(2), 3)
            scaled(edugrad.zeros(2), 3)
            scaled(edugrad.ones(2), 4)
            scaled(edugrad.ones(5), 4)
            last = scaled(edugrad.tensor([1.0, 2.0]), 3)
        """,
        ask={"logged": "log", "result": "last.tolist()"},
        reasons={
            "logged": "The function's Python runs only for a call that no earlier trace fits.",
            "result": "A tensor's values are read at each call, by whichever version's guards hold.",
        },
        hints=(
            "`append` is a side effect, so it happens only while the function is traced.",
            "The guards look at shapes and at Python numbers. Old versions are kept.",
        ),
        mistakes={
            "That is an entry for every call. A call that fits a trace runs none of the function's Python.": (
                "logged = [3, 3, 4, 4, 3]"
            ),
            "The last call fits the first trace, which has been kept.": "logged = [3, 4, 4, 3]",
            "A new shape needs a new trace too.": "logged = [3, 4]",
            "The factor is guarded, so the code for 4 is not used for 3.": "result = [4.0, 8.0]",
        },
    ),
    Fix(
        "saved_between_passes",
        starter="""
            def to_save(forward, backward):
                ...  # your code
        """,
        solution="""
            def to_save(forward, backward):
                known = {"x"} | {step.name for step in forward}
                return {name for step in backward for name in step.inputs if name in known}
        """,
        setup=STEPS,
        cases=[
            'to_save(parse("t1 = neg(x); out = exp(t1)"), parse("g1 = mul(grad, out); g2 = neg(g1)"))',
            (
                'to_save(parse("out = mul(x, x)"), parse("g1 = mul(grad, x); g2 = add(g1, g1)"))',
                "This backward pass reads the argument.",
            ),
            (
                'to_save(parse("out = mul(x, 3.0)"), parse("g1 = mul(grad, 3.0)"))',
                "A constant is written into the code, so it need not be saved.",
            ),
            (
                'to_save(parse("a = exp(x); b = add(a, 1.0); out = log(b)"),\n'
                '        parse("t1 = div(grad, b); t2 = mul(a, t1)"))',
                "Any backward step may read a forward value, in any position and under any name.",
            ),
        ],
        random_cases=[
            'to_save(parse("t1 = exp(x); t2 = sin(t1); t3 = sin(t2)"),\n'
            '        parse("g1 = mul(grad, t<<integer(1, 3)>>); g2 = mul(t<<integer(1, 3)>>, g1)"))'
        ],
        hints=(
            (
                "Collect every name in the `inputs` of the backward steps. "
                "Which of them exist before that pass begins?"
            ),
            'Keep those that are `"x"` or the `name` of a forward step.',
        ),
        mistakes={
            "The argument is missing. No step makes `x`, but the backward pass may read it.": (
                '{"x"} | ',
                "",
            ),
            "That keeps all that the forward pass had. Keep only what a backward step reads.": (
                "{name for step in backward for name in step.inputs if name in known}",
                "known",
            ),
            "That includes `grad` and other names that the forward pass never had.": (
                " if name in known",
                "",
            ),
        },
    ),
    Fix(
        "stale_versions",
        starter="""
            def guarded(function):
                versions = {}

                def call(x, number):
                    key = len(x)
                    if key not in versions:
                        versions[key] = edugrad.trace_graph(lambda x: function(x, number), x)
                    return versions[key](x)

                return call
        """,
        solution=("key = len(x)", "key = (x.shape, x.dtype, number, type(number))"),
        setup="""
            def run(*calls):
                traced = []

                def shifted(x, number):
                    traced.append(number)
                    return x - number

                fast = guarded(shifted)
                return {"results": [fast(*call) for call in calls], "traces": len(traced)}

            x = torch.tensor([1, 2])
        """,
        cases=[
            "run((x, 2), (x, 3))",
            ("run((x, 2), (x + 1, 2))", "New values must not cause a new trace."),
            ("run((x, 2), (x, 3), (x, 2))", "The first version is wanted again."),
            ("run((x, 2), (x.view(2, 1), 2))", "These have the same length, and different shapes."),
            ("run((x, 2), (x.double(), 2))", "These differ only in dtype."),
            ("run((x, 2), (x, 2.0))", "To a dictionary, `2` and `2.0` are the same key."),
        ],
        random_cases=[
            (
                "run((torch.tensor(<<integers(3)>>), <<integer(1, 3)>>), "
                "(torch.tensor(<<floats(3)>>), <<integer(1, 3)>>))"
            )
        ],
        hints=(
            (
                "The key must hold everything that the trace takes as fixed, and nothing else. "
                "A tuple can be a key."
            ),
            (
                "That is the tensor's shape and dtype, and the number. "
                "`2 == 2.0`, so add `type(number)` as well."
            ),
        ),
        mistakes={
            "A new number gets the old one's code. It is a constant of the trace, so key on it.": (
                "number, type(number)",
                "type(number)",
            ),
            "`2.0` gets the code for `2`, which gives integers. They are equal, so key on the type too.": (
                ", type(number)",
                "",
            ),
            "Every new tensor is traced again. Its values are inputs, so only describe it in the key.": (
                "x.shape, x.dtype,",
                "x.shape, x.dtype, str(x),",
            ),
        },
    ),
    Fix(
        "clip_without_a_branch",
        starter="""
            def clip(x, limit):
                norm = (x * x).sum().sqrt()
                if norm > limit:
                    return x * (limit / norm)
                return x
        """,
        solution="""
            def clip(x, limit):
                norm = (x * x).sum().sqrt()
                return x * (limit / norm.clamp(min=limit))
        """,
        setup="""
            from edugrad import compiler

            def compiled(values, limit):
                return compiler.jit(clip, backend="numpy")(torch.tensor(values), limit)
        """,
        cases=[
            "compiled([6.0, 8.0], 5.0)",
            ("compiled([0.3, -0.4], 2.0)", "This vector is within the limit, so it must not change."),
            ("compiled([0.0, 0.0], 2.0)", "This norm is 0."),
            ("compiled([[1.0, 2.0], [2.0, 4.0]], 2.5)", "A matrix has one norm, over all of its elements."),
        ],
        random_cases=["compiled(<<floats(integer(2, 5))>>, <<integer(1, 4) / 2>>)"],
        hints=(
            (
                "Let an operator choose: `torch.where(condition, a, b)`, or `clamp`. "
                "Python's `min` and `max` hide an `if`."
            ),
            (
                "Always multiply by `limit / something`. "
                "What must that be when the norm is small, and when it is large?"
            ),
        ),
        mistakes={
            "Short vectors are stretched to the limit. They should stay as they are.": (
                ".clamp(min=limit)",
                "",
            ),
            "Long vectors are left alone, and short ones stretched. The choice is the wrong way round.": (
                "min=",
                "max=",
            ),
            "A zero vector gives NaN. Multiplying by a mask does not remove an infinity, but `where` does.": (
                "x * (limit / norm.clamp(min=limit))",
                "x * (limit / norm) * (norm > limit) + x * (norm <= limit)",
            ),
        },
    ),
    Fix(
        "generate_a_reduction",
        starter="""
            def as_loop(steps):
                *pointwise, last = steps
                lines = ["def generated(x_all):"]
                ...  # your code
                return "\\n".join(lines)
        """,
        solution="""
            def as_loop(steps):
                *pointwise, last = steps
                reductions = {"sum": ("0.0", "out + {}"), "amax": ("-np.inf", "max(out, {})")}
                start, update = reductions[last.operator]
                lines = ["def generated(x_all):", f"    out = {start}", "    for x in x_all:"]
                for step in pointwise:
                    lines.append(f"        {step.name} = {FORMULAS[step.operator].format(*step.inputs)}")
                lines += [f"        out = {update.format(*last.inputs)}", "    return out"]
                return "\\n".join(lines)
        """,
        setup=STEPS
        + """
    FORMULAS = {"add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}", "div": "{} / {}", "neg": "-{}"}

    def run(text, numbers):
        scope = {"np": np}
        exec(as_loop(parse(text)), scope)
        return float(scope["generated"](numbers))
""",
        cases=[
            'run("out = sum(x)", [1.0, 2.0, 4.0])',
            ('run("t1 = sub(x, 1.0); t2 = mul(t1, x); out = sum(t2)", [2.0, 4.0])', "Two steps come first."),
            ('run("t1 = mul(x, x); out = amax(t1)", [1.0, -3.0, 2.0])', "This one ends with `amax`."),
            ('run("t1 = neg(x); out = amax(t1)", [5.0, 2.0, 3.0])', "Every element of `t1` is negative."),
        ],
        random_cases=[
            'run("t1 = sub(<<integer(1, 9)>>, x); out = sum(t1)", <<floats(4)>>)',
            'run("t1 = mul(x, <<integer(2, 9)>>); out = amax(t1)", <<floats(4)>>)',
        ],
        hints=(
            (
                "Write the function for one case by hand first: a start for `out`, a loop, and a `return`. "
                "Mind the indentation."
            ),
            (
                "A step's line is `FORMULAS[step.operator].format(*step.inputs)`. "
                "A maximum starts below every number, at `-np.inf`."
            ),
        ),
        mistakes={
            "The maximum never falls below 0. Start it at `-np.inf`.": ("-np.inf", "0.0"),
            "Only the first element counts. Is the generated `return` inside the loop?": (
                '"    return out"',
                '"        return out"',
            ),
        },
    ),
    Fix(
        "fewest_loops",
        starter="""
            def fuse(steps):
                groups = []
                for step in steps:
                    last = groups[-1] if groups else []
                    unfinished = {each.name for each in last if each.operator == "sum"}
                    if last and unfinished.isdisjoint(step.inputs):
                        last.append(step)
                    else:
                        groups.append([step])
                return groups
        """,
        solution="""
            def fuse(steps):
                groups, ready = [], {}  # for each name, the first loop that can read it
                for step in steps:
                    position = max(ready.get(name, 0) for name in step.inputs)
                    if position == len(groups):
                        groups.append([])
                    groups[position].append(step)
                    ready[step.name] = position + 1 if step.operator == "sum" else position
                return groups
        """,
        setup=STEPS
        + """
    def loops(text):
        return [[step.name for step in group] for group in fuse(parse(text))]
""",
        cases=[
            'loops("a = sum(x); b = div(x, a); c = neg(x)")',
            ('loops("a = mul(x, x); b = tanh(a); c = sum(b)")', "Nothing reads this sum."),
            (
                'loops("a = sum(x); b = div(x, a); c = mul(x, x); d = sum(c); e = div(b, d)")',
                "Neither sum depends on the other.",
            ),
            (
                'loops("a = sum(x); b = sub(x, a); c = mul(b, b); d = sum(c); e = div(b, d)")',
                "The second sum depends on the first, by way of two other steps.",
            ),
        ],
        random_cases=[
            """loops(<<"; ".join(["a = sum(x); b = div(x, a)", *shuffled([
                "c = neg(x); d = sum(c)", "e = sum(b); f = mul(e, x)", "g = neg(b)", "h = mul(x, 2.0)"
            ])])>>)"""
        ],
        hints=(
            (
                "Keep a dictionary that gives, for each name, the first loop that can read it. "
                "For `x` and constants that is loop 0."
            ),
            (
                "A step goes in the latest of its inputs' loops. "
                "Its result can be read in that same loop, or in the next if it is a sum."
            ),
        ),
        mistakes={
            "A sum is read in the loop that is still adding it up.": (
                'position + 1 if step.operator == "sum" else position',
                "position",
            ),
            "Pointwise steps are kept apart. Only a sum makes its readers wait for the next loop.": (
                'position + 1 if step.operator == "sum" else position',
                "position + 1",
            ),
        },
    ),
]
