"""The map of the course."""

import re

import authoring
import pytest

from edugrad import course
from edugrad.course import exercises
from edugrad.course.learner import course_map
from edugrad.course.project.stages import STAGES

ON_THE_MAP = course_map.CHAPTERS
GUIDES = [stage.guide for stage in STAGES.values()]


def test_the_map_has_every_chapter_in_order():
    assert [int(name[:2]) for name in ON_THE_MAP] == list(range(22))
    assert exercises.chapters() == ON_THE_MAP
    assert [path.stem for path in authoring.written_notebooks()] == ON_THE_MAP * 2 + GUIDES
    assert "14 GPU; 15 Data parallel" in course.map().text


def targets():
    return re.findall(r'<a href="(.*?)"', course.map()._repr_mimebundle_()["text/html"])


@pytest.mark.parametrize("where", [".", "notebooks", "exercises", "my/notes"])
def test_each_card_links_to_its_chapter_from_anywhere_in_a_copy(tmp_path, monkeypatch, where):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/00_start_here.ipynb").touch()
    (tmp_path / where).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(tmp_path / where)
    chapters = [tmp_path / "notebooks" / f"{name}.ipynb" for name in ON_THE_MAP]
    guides = [tmp_path / "exercises" / f"{name}.ipynb" for name in GUIDES]
    assert [(tmp_path / where / target).resolve() for target in targets()] == chapters + guides


def test_away_from_the_course_the_map_has_no_dead_links(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert targets() == []
