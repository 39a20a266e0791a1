import unicodedata
import zipfile

import pytest

from edugrad.course.classroom import downloads
from tests.helpers.classes import laid_out, zipped


@pytest.fixture
def opened(tmp_path):
    def opened(content):
        laid_out(tmp_path, {"deep/down/scratch/": "", "class.zip": content})
        top = downloads.Opener(tmp_path / "deep/down/scratch").open(tmp_path / "class.zip")
        return {item.where.removeprefix(f"{tmp_path}/"): item for item in top.walk()}

    return opened


def with_flags(content, change):
    """The same archive, with the flags of its members changed in both of their headers."""
    data = bytearray(content)
    for signature, offset in ((b"PK\3\4", 6), (b"PK\1\2", 8)):
        at = data.index(signature) + offset
        data[at : at + 2] = change(int.from_bytes(data[at : at + 2], "little")).to_bytes(2, "little")
    return bytes(data)


def test_no_name_in_an_archive_reaches_the_disk(opened, tmp_path):
    names = [
        "../up.ipynb",
        "a/../../../up.ipynb",
        "..\\back.ipynb",
        f"{tmp_path}/absolute.ipynb",
        "C:\\x.ipynb",
    ]
    items = opened(zipped(dict.fromkeys([*names, "d/" * 2000 + "deep.ipynb"], "text")))
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "class.zip"]
    assert {path.parent.name for path in written} == {"scratch"} and all(p.name.isdecimal() for p in written)
    assert sum("leads out of the archive" in item.problem for item in items.values()) == 4


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"big.ipynb": bytes(1_000_001)}, "at most 1 MB"),
        (dict.fromkeys(map(str, range(11)), ""), "at most 10 files"),
        ({f"{n}.zip": zipped({"half": bytes(600_000)}) for n in range(2)}, "at most 1 MB"),
        ({"b.zip": zipped({"c.zip": zipped({"d.ipynb": ""})})}, "at most 3 deep"),
    ],
)
def test_past_a_limit_only_that_archive_is_refused(opened, tmp_path, monkeypatch, files, limit):
    monkeypatch.setattr(downloads, "STUDENT_LIMITS", ("a student's archive", 1, 10))
    items = opened(zipped({"ada.zip": zipped(files), "bo.zip": zipped({"a.ipynb": "text"})}))
    (refused,) = [item for item in items.values() if item.problem]
    assert limit in refused.problem and "ada.zip" in refused.where
    assert items["class.zip/bo.zip/a.ipynb"].path.read_text() == "text"
    assert sum(path.stat().st_size for path in (tmp_path / "deep/down/scratch").iterdir()) < 1_000_000


def test_a_download_past_its_limit_is_refused_before_anything_is_unpacked(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "DOWNLOAD_LIMITS", ("a download", 1, 10))
    (item,) = opened(zipped({"a.ipynb": "", "b.ipynb": bytes(2_000_000)})).values()
    assert "a download may unpack to at most 1 MB" in item.problem
    assert not any((tmp_path / "deep/down/scratch").iterdir())


def test_what_is_damaged_or_locked_says_so(opened):
    whole = zipped({"a.ipynb": "text " * 99})
    files = {
        "cut.zip": whole[:40],
        "flipped.zip": whole[:40] + bytes([whole[40] ^ 255]) + whole[41:],
        "locked.zip": with_flags(whole, lambda flags: flags | 1),
    }
    problems = [item.problem for item in opened(zipped(files)).values() if item.problem]
    assert [
        words in problem for words, problem in zip(["cut short", "cannot be unpacked", "password"], problems)
    ] == [True] * 3


@pytest.mark.parametrize("system", ["macOS", "Windows"])
def test_names_keep_their_accents(opened, system):
    if system == "macOS":
        content = zipped({unicodedata.normalize("NFD", "Zoë/a.ipynb"): ""})
        content = with_flags(content, lambda flags: flags & ~downloads.UTF8_NAME)
    else:
        content = zipped({"Zo?\\a.ipynb": ""}).replace(b"Zo?", "Zoë".encode("cp437"))
    assert "class.zip/Zoë/a.ipynb" in opened(content)


def test_two_members_of_one_name_are_both_kept(opened, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "twice.zip", "w") as archive,
        pytest.warns(UserWarning, match="Duplicate"),
    ):
        archive.writestr("a.ipynb", "one")
        archive.writestr("a.ipynb", "two")
    top = opened((tmp_path / "twice.zip").read_bytes())["class.zip"]
    assert [item.path.read_text() for item in top.inside] == ["one", "two"]
