"""The map of the course."""

from edugrad import course
from edugrad.course import exercises, syllabus

PLANNED = [*syllabus.FIRST, *(name for part in syllabus.PARTS.values() for name in part), *syllabus.LAST]


def test_the_chapters_are_numbered_in_order():
    assert [int(name[:2]) for name in PLANNED] == list(range(18))


def test_every_chapter_is_on_the_map():
    assert set(exercises.chapters()) <= set(PLANNED)


def test_a_chapter_is_available_once_it_has_exercises(monkeypatch):
    monkeypatch.setattr(exercises, "chapters", lambda: ["01_tensors", "14_gpu"])
    picture = course.map()
    assert "01 Tensors; 02 Strides (to come)" in picture.text
    assert "14 GPU; 15 Data parallel (to come)" in picture.text
    assert picture.text.count("(to come)") == 16
    assert picture.svg.count("stroke-dasharray") == 16 + 1  # and one in the legend
