"""What would lower a step's peak, and what the step leaves behind."""

from __future__ import annotations

import math
from collections.abc import Iterator

from edugrad.backend.out_of_memory import in_units
from edugrad.diagnose import places
from edugrad.diagnose.memory_use import BACKWARD, Use, by_line, total
from edugrad.diagnose.report import Finding
from edugrad.diagnose.storages import ACTIVATIONS, GRADIENTS, REST, STATE, WEIGHTS, Storage
from edugrad.viz.draw.labels import counted

CHAPTER = 19
NOTABLE, LARGE = 0.1, 1 / 3  # shares of the peak
ACCUMULATE = (
    "Accumulate: split the batch into k parts, call (loss / k).backward() on each, and step the optimizer "
    "once. That divides them by k."
)
CHECKPOINT = (
    "Or checkpoint each block, as in checkpoint(block, x, use_reentrant=False), which keeps only its input "
    "and runs it again during backward()."
)


def findings(use: Use) -> list[Finding]:
    checks = _failure, _graph_left, _attention, _activations, _old_gradients, _temporaries, _model
    return [finding for check in (checks if use.peak else [_failure]) for finding in check(use)]


def _failure(use: Use) -> Iterator[Finding]:
    if (failure := use.run.failure) is not None:
        fix = "This line only asked last. Shrink what holds the most, and the step may need more still."
        if use.unrelated > NOTABLE * use.peak and use.device != "cpu":
            fix = f"Delete the {in_units(use.unrelated)} of tensors that the step does not use. {fix}"
        yield Finding(
            "The allocation that failed", failure.message, places.as_text(failure.place), fix, CHAPTER
        )


def _graph_left(use: Use) -> Iterator[Finding]:
    run = use.run
    older = {
        each for graph in run.graphs_before if any(x.is_used for x in graph.weights) for each in graph.saved
    }
    held = [each for each in use.storages if each.kind == ACTIVATIONS and each.freed is None]
    earlier, new = total(each for each in held if each in older), total(each for each in held if each.made)
    nodes = sum(graph.nodes for graph in run.graphs_after) - sum(graph.nodes for graph in run.graphs_before)
    grows = nodes > 0 and run.failure is None
    if not (grows or earlier):
        return
    if not grows:
        cause = "A tensor from before the step still has its history, and so all that its nodes saved."
    elif new:
        cause = (
            f"A result that outlives the step holds {counted(nodes, 'node')}, and with them {in_units(new)} "
            "of activations that no backward pass has freed."
        )
    else:
        cause = (
            f"A result that outlives the step holds {counted(nodes, 'node')}. backward() has freed what they "
            "saved, but the nodes themselves pile up if every step keeps one."
        )
    cause += f" Earlier graphs hold {in_units(earlier)}." if earlier else ""
    results = [each for graph in run.graphs_after for each in graph.result if each.place] if grows else []
    last = max(results, key=lambda each: each.made, default=None)
    fix = "Log loss.item() or loss.detach(), and compute what needs no gradient under no_grad()."
    yield Finding("A graph is kept alive", cause, places.as_text(last.place if last else ()), fix, CHAPTER)


def _attention(use: Use) -> Iterator[Finding]:
    if tables := _attention_tables(use):
        length = max(tables, key=lambda each: each.nbytes).shape[-1]
        yield Finding(
            f"Attention's tables are {_share(use, tables)} of the peak",
            f"Each has a number for every pair of the {length:,} tokens, so twice the length takes four "
            "times the memory.",
            _where([each for each in tables if each.kind == ACTIVATIONS] or tables),
            "Call F.scaled_dot_product_attention, which works in blocks and saves no such table. It needs "
            "inputs with four dimensions, and on a CPU no dropout. nn.MultiheadAttention calls it only with "
            "need_weights=False.",
            CHAPTER,
        )


def _activations(use: Use) -> Iterator[Finding]:
    held = [each for each in use.held_at_peak(ACTIVATIONS) if each.made]
    if total(held) < LARGE * use.peak:
        return
    if BACKWARD not in use.phases and use.run.failure is None:
        fix = "No backward pass ran. If none is meant to, run the model under no_grad(), which saves nothing."
    elif any(tick.in_backward and tick.is_recorded for tick in use.run.ticks):
        fix = f"{ACCUMULATE} If you checkpoint already, try blocks of another size."
    else:
        fix = f"{ACCUMULATE} {CHECKPOINT}"
    cause = "The forward pass saves them for the backward pass. They grow with the batch and with the depth."
    yield Finding(f"Activations are {_share(use, held)} of the peak", cause, _where(held), fix, CHAPTER)


def _old_gradients(use: Use) -> Iterator[Finding]:
    held = [each for each in use.held_at_peak(GRADIENTS) if not each.made and each.freed is not None]
    if use.peak_time and total(held) >= NOTABLE * use.peak:
        yield Finding(
            f"The last step's gradients are {_share(use, held)} of the peak",
            "They stay through the forward pass, and are only then thrown away.",
            (),
            "Call zero_grad() before the forward pass, or straight after the optimizer's step().",
            CHAPTER,
        )


def _temporaries(use: Use) -> Iterator[Finding]:
    explained = set(_attention_tables(use))
    held = [each for each in use.held_at_peak(REST) if each.place and each not in explained]
    if total(held) >= LARGE * use.peak:
        yield Finding(
            f"Results that no node saves are {_share(use, held)} of the peak",
            "They are steps of a calculation, gradients on their way, or tensors that a variable holds.",
            _where(held),
            "Work through the largest in pieces, as with smaller batches, and del what is no longer needed.",
            CHAPTER,
        )


def _model(use: Use) -> Iterator[Finding]:
    held = use.held_at_peak(WEIGHTS, GRADIENTS, STATE)
    if total(held) >= 2 * LARGE * use.peak and use.at_peak[GRADIENTS]:
        fix = "Freeze the weights that need not learn, since those have no gradient and no state."
        fix += " Plain SGD keeps no state, and Adam two numbers for each weight." * bool(use.at_peak[STATE])
        yield Finding(
            f"Weights, gradients and optimizer state are {_share(use, held)} of the peak",
            "They do not depend on the batch, so neither smaller batches nor checkpoints would help much.",
            (),
            fix,
            CHAPTER,
        )


def _attention_tables(use: Use) -> list[Storage]:
    """What is as large as a softmax over a batch of square tables, if that comes to much at the peak."""
    square = [each for each in use.storages if len(each.shape) > 2 and each.shape[-1] == each.shape[-2] > 1]
    sizes = {(math.prod(each.shape), each.shape[-1]) for each in square if "softmax" in each.operator}
    tables = [x for x in square if x.is_live(use.peak_time) and (math.prod(x.shape), x.shape[-1]) in sizes]
    return tables if total(tables) >= 2 * NOTABLE * use.peak else []


def _share(use: Use, storages: list[Storage]) -> str:
    return f"{total(storages) / use.peak:.0%}"


def _where(storages: list[Storage]) -> list[str]:
    return [line for holding in by_line(storages)[:1] for line in places.as_text(holding.place)]
