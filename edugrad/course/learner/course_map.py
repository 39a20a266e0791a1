"""The chapters of the course, and a map of them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from edugrad.course.project.stages import STAGES

if TYPE_CHECKING:
    from edugrad.viz import Picture

# Each chapter is named as its notebook is, and has the question that it answers.
FIRST = {"00_start_here": "What is this course, and how does it work?"}
PARTS = {
    "Tensors": {
        "01_tensors": "What copies, and what shares?",
        "02_strides": "Why is a transpose free?",
        "03_operators": "What runs when you write @?",
    },
    "Gradients": {
        "04_graphs": "What is a grad_fn?",
        "05_autograd": "What does backward() do?",
        "06_modes_and_debugging": "What does no_grad turn off?",
        "07_dynamic_graphs": "When is a write unsafe?",
    },
    "Networks": {
        "08_module_trees": "How are parameters found?",
        "09_training": "What does eval() change?",
        "10_convolutions": "Where is the matrix product?",
        "11_hooks": "How do you look inside?",
    },
    "Data and devices": {
        "12_data_loading": "Where do batches come from?",
        "13_threads_and_workers": "How many workers are enough?",
        "14_gpu": "When does a GPU pay?",
        "15_data_parallel": "How is a batch split up?",
        "16_distributed": "How do processes agree?",
    },
}
CAPSTONE = {"17_capstone": "Can a small GPT learn on the code that you wrote?"}
LAST_PART_NAME = "Making it fit, and making it fast"
LAST_PART = {
    "18_kernels": "What does a GPU run?",
    "19_memory": "Where does the memory go?",
    "20_precision": "What does autocast risk?",
    "21_compilers": "What does compile() do?",
}
GROUPS = [FIRST, *PARTS.values(), CAPSTONE, LAST_PART]
CHAPTERS = [chapter for group in GROUPS for chapter in group]

PROJECT = "The project, in which you write a framework of your own"

CARD_WIDTH, CARD_HEIGHT, GAP, STAGE_GAP = 198, 48, 10, 4


def map() -> Picture:
    """Draw the chapters in their parts, and the project's stages. In a notebook, each card is a link."""
    # Imported here, since the grader's subprocess loads this package and draws nothing.
    from edugrad.course.learner.linked_picture import Link, LinkedPicture
    from edugrad.viz.draw.drawing import Drawing, Look, Span, aside
    from edugrad.viz.draw.style import BLUE, BLUE_TINT, GREEN, GREEN_TINT

    drawing, links, course = Drawing(), [], _way_to_the_course()

    def card(notebook: str, name: str, text: str, left: float, top: float, width: float, look: Look) -> None:
        drawing.box(left, top, width, CARD_HEIGHT, look)
        drawing.text(left + 10, top + 16, Span(name, bold=True))
        drawing.text(left + 10, top + 33, aside(text))
        if course is not None:
            links.append(Link(f"{course}{notebook}.ipynb", name, left, top, width, CARD_HEIGHT))

    def cards(chapters: dict[str, str], left: float, top: float, width: float) -> None:
        for row, (chapter, question) in enumerate(chapters.items()):
            y = top + row * (CARD_HEIGHT + GAP)
            card(f"notebooks/{chapter}", title(chapter), question, left, y, width, Look(BLUE, BLUE_TINT))

    whole_width = len(PARTS) * (CARD_WIDTH + GAP) - GAP
    cards(FIRST, 0, 0, whole_width)
    for position, (part, chapters) in enumerate(PARTS.items()):
        left, top = position * (CARD_WIDTH + GAP), CARD_HEIGHT + 42
        drawing.text(left + 2, top - 16, Span(f"Part {position + 1}: {part}", BLUE, bold=True))
        cards(chapters, left, top, CARD_WIDTH)
    cards(CAPSTONE, 0, drawing.height + 2 * GAP, whole_width)
    last_top = drawing.height + 42
    drawing.text(2, last_top - 16, Span(f"Part {len(PARTS) + 1}: {LAST_PART_NAME}", BLUE, bold=True))
    for position, (chapter, question) in enumerate(LAST_PART.items()):
        cards({chapter: question}, position * (CARD_WIDTH + GAP), last_top, CARD_WIDTH)

    row, pitch = drawing.height + 42, (whole_width + STAGE_GAP) / len(STAGES)
    drawing.text(2, row - 16, Span(PROJECT, GREEN, bold=True))
    stages = [f"{stage.number} {stage.title}" for stage in STAGES.values()]
    for position, (name, stage) in enumerate(zip(stages, STAGES.values())):
        guide, after = f"exercises/{stage.guide}", f"after {stage.chapter[:2]}"
        card(guide, name, after, position * pitch, row, pitch - STAGE_GAP, Look(GREEN, GREEN_TINT))

    lines = ["; ".join(title(chapter) for chapter in chapters) for chapters in GROUPS]
    text = "\n".join(["The map of the course", *lines, f"{PROJECT}: {'; '.join(stages)}"])
    return LinkedPicture(drawing, text, links)


def _way_to_the_course() -> str | None:
    """The course's folder as seen from the running notebook, or None if it lies away from the course."""
    here = Path.cwd()
    for steps, folder in enumerate((here, *here.parents)):
        if (folder / "notebooks" / f"{CHAPTERS[0]}.ipynb").exists():
            return "../" * steps
    return None


def title(chapter: str) -> str:
    number, _, name = chapter.partition("_")
    return f"{number} {name.replace('_', ' ').capitalize().replace('Gpu', 'GPU')}"
