"""Chapter 05 as a learner meets it, in JupyterLab."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

CHAPTER = Path(__file__).parents[2] / "notebooks" / "05_autograd.ipynb"
ERRORS = (
    "[data-mime-type='application/vnd.jupyter.error'], [data-mime-type='application/vnd.jupyter.stderr'], "
    ".edugrad-error, .jupyter-widgets-error-widget"
)


@pytest.fixture(scope="module")
def page(lab):
    shutil.copy(CHAPTER, lab.folder)
    return lab.open(CHAPTER.name)


def test_chapter_shows_still_pictures_and_then_steps_when_run(lab, page):
    expect.set_options(timeout=60_000)
    # A fresh Jupyter has signed nothing, so the notebook is untrusted, as it is after a clone.
    still = page.locator(".jp-OutputArea img[alt^='Backward from']").first
    expect(still).to_be_visible()
    assert still.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    expect(page.get_by_text("Error displaying widget")).to_have_count(0)

    lab.run_all(page)
    output = page.locator(".jp-OutputArea-output", has=page.get_by_role("button", name="Next")).first
    picture = output.locator("svg.edugrad")
    expect(picture).to_contain_text("to go")
    expect(picture).not_to_contain_text("running")
    output.get_by_role("button", name="Next").click()
    expect(picture).to_contain_text("Step 1 of")
    expect(picture).to_contain_text("running")
    output.get_by_role("button", name="Previous").click()
    expect(picture).to_contain_text("to go")
    output.locator(".widget-play button").first.click()
    expect(picture).to_contain_text("Step ")

    assert page.locator(ERRORS).all_inner_texts() == []
    expect(page.get_by_text("Error displaying widget")).to_have_count(0)
