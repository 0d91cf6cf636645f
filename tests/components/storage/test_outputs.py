import pytest
from PIL import Image

from polystyle.components.storage.outputs import output_folder, write_files
from polystyle.runtime.errors import PictureError, UsageError
from polystyle.runtime.media.pictures import png_bytes


def produce(path, files, kind="run", fail=False):
    with output_folder(path, kind) as folder:
        for name, text in files.items():
            (folder.staging / name).parent.mkdir(exist_ok=True)
            (folder.staging / name).write_text(text)
        if fail:
            raise KeyboardInterrupt
        folder.publish()


def contents(path):
    files = (
        file
        for file in path.rglob("*")
        if file.is_file() and "/." not in f"/{file.relative_to(path)}"
    )
    return {str(file.relative_to(path)): file.read_text() for file in files}


def test_a_second_result_replaces_the_first_and_keeps_the_users_notes(tmp_path):
    produce(tmp_path, {"model/a": "1", "old": "1"})
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "model" / ".DS_Store").touch()
    (tmp_path / "model" / "__pycache__").mkdir()
    (tmp_path / "model" / "__pycache__" / "a.pyc").touch()
    produce(tmp_path, {"model/b": "2"})
    assert contents(tmp_path) == {"model/b": "2", "notes.txt": "mine"}


def test_a_failure_leaves_things_as_they_were(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        produce(tmp_path / "new", {"a": "1"}, fail=True)
    assert not (tmp_path / "new").exists()
    produce(tmp_path, {"a": "1"})
    with pytest.raises(KeyboardInterrupt):
        produce(tmp_path, {"a": "2"}, fail=True)
    assert contents(tmp_path) == {"a": "1"}


def test_a_folder_that_we_did_not_make_is_refused_untouched(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(UsageError, match=r"thesis\.txt"):
        produce(tmp_path, {"a": "1"})
    assert [entry.name for entry in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_users_file_inside_a_result_is_never_lost(tmp_path):
    produce(tmp_path, {"onnx/a": "1"})
    (tmp_path / "onnx" / "engine.plan").write_text("mine")
    with pytest.raises(UsageError, match=r"engine\.plan"):
        produce(tmp_path, {"onnx/a": "2"})
    assert contents(tmp_path) == {"onnx/a": "1", "onnx/engine.plan": "mine"}


def test_a_run_does_not_replace_a_prior_or_a_run_in_progress(tmp_path):
    produce(tmp_path, {"a": "1"}, kind="prior")
    with pytest.raises(UsageError, match="holds a prior"):
        produce(tmp_path, {"a": "2"})
    with output_folder(tmp_path, "prior"), pytest.raises(UsageError, match="Another run"):
        produce(tmp_path, {"a": "2"}, kind="prior")


def test_only_pictures_that_we_made_are_replaced(tmp_path):
    black, white = (png_bytes(Image.new("RGB", (2, 2), colour)) for colour in ("black", "white"))
    write_files(tmp_path, {"ours.png": black})
    write_files(tmp_path, {"ours.png": white})
    Image.new("RGB", (2, 2), "red").save(tmp_path / "theirs.png")
    with pytest.raises(PictureError, match=r"theirs\.png"):
        write_files(tmp_path, {"ours.png": black, "theirs.png": black})
    assert (tmp_path / "ours.png").read_bytes() == white
    assert Image.open(tmp_path / "theirs.png").getpixel((0, 0)) == (255, 0, 0)


def test_an_unfinished_result_never_displaces_a_whole_one(tmp_path):
    produce(tmp_path, {"model/a": "whole"})
    with output_folder(tmp_path, "run") as folder:
        (folder.staging / "b").write_text("unfinished")
        kept = folder.keep_unfinished("label")
    assert contents(tmp_path) == {"model/a": "whole", f"{kept.name}/b": "unfinished"}
