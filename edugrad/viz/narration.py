"""A recording in words. The stepper's panel and its plain text say the same things."""

from __future__ import annotations

from typing import NamedTuple

from edugrad.viz.drawing import Span, aside, code
from edugrad.viz.recording import Recording, State, Step
from edugrad.viz.style import GREEN, MUTED, ORANGE

MOST_LINES = 8  # of one section of the panel


class Page(NamedTuple):
    """What there is to say about one frame: a title, and lines under headings."""

    title: str
    sections: dict[str, list[Span]]


def page(recording: Recording, frame: int) -> Page:
    """Frame 0 is the start, and frame `i` is step `i`."""
    state = recording.states[frame]
    if frame == 0:
        title = f"Backward from {recording.output}"
        sections = {
            "Starts with": [code(f"grad = {recording.seed.full}", ORANGE, bold=True)],
            "Plan": [Span("Count the edges into each node. A node runs once all its gradients have come.")],
        }
    else:
        step = recording.steps[frame - 1]
        title, sections = recording.actors[step.node].label, _work(recording, step, frame)
    sections |= _queue(recording, state)
    sections["Leaves"] = [code(line, GREEN) for line in leaf_grads(recording, state)]
    return Page(title, {heading: lines for heading, lines in sections.items() if lines})


def transcript(recording: Recording) -> list[str]:
    """Every step, with every gradient: a wrong backward rule changes this text."""
    lines = []
    for frame in range(len(recording.states)):
        title, sections = page(recording, frame)
        lines.append(f"{frame}. {title}" if frame else title)
        hidden = {"Plan", "Forward", "Ready", "Waiting", "Leaves", "Finished"}
        lines += [
            f"   {heading.lower()}: {'; '.join(span.text.strip() for span in spans)}"
            for heading, spans in sections.items()
            if heading not in hidden
        ]
    return [*lines, "At the end: " + "; ".join(leaf_grads(recording, recording.states[-1]))]


def leaf_grads(recording: Recording, state: State) -> list[str]:
    return [f"{recording.actors[node].leaf}.grad = {grad.full}" for node, grad in state.grads.items()]


def _work(recording: Recording, step: Step, frame: int) -> dict[str, list[Span]]:
    rule, leaf = step.rule, recording.actors[step.node].leaf
    several = len(step.incoming) > 1
    sections = {
        "Forward": [code(step.forward)] * bool(step.forward),
        "Came in": [
            code(f"{f'output {index}:' if several else f'{rule.gradient} ='} {value.full}", ORANGE, bold=True)
            for index, value in enumerate(step.incoming)
        ],
    }
    if leaf is not None:
        before, after = (recording.states[at].grads[step.node].full for at in (frame - 1, frame))
        outcome = code(f"{leaf}.grad = {after}", GREEN, bold=True)
        return sections | {"Collected": [outcome, aside(f"it was {before}")]}
    sections["Saved"] = [code(f"{name} = {value.full}") for name, value in step.saved.items()]
    sections["Options"] = [code(f"{name} = {value}") for name, value in step.options.items()]
    sections["Rule"] = [code(line) for line in rule.body]
    sections["Went out"] = []
    for sent in step.sent:
        if rule.formulas:
            sections["Rule"].append(code(f"{sent.role} gets {rule.formulas[sent.edge]}"))
        sections["Went out"] += [
            code(f"{sent.value.full} → {recording.actors[sent.target].label}", ORANGE),
            *map(aside, sent.remarks),
        ]
    if step.saved:
        sections["Freed"] = [
            code(", ".join(step.freed)) if step.freed else aside("nothing: the graph is kept")
        ]
    return sections


def _queue(recording: Recording, state: State) -> dict[str, list[Span]]:
    if not state.waiting:
        return {"Finished": [Span("Every node has run, once.")]}
    labels = [(recording.actors[node].label, count) for node, count in state.waiting.items()]
    return {
        "Ready": [Span(label) for label, count in labels if count == 0],
        "Waiting": [Span(f"{label}, for {count} more", MUTED) for label, count in labels if count],
    }
