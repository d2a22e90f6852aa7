"""A loaded file's rows do not load again under a name that marks them as its correction, or as compressed."""

import gzip
import shutil

import pytest


@pytest.mark.parametrize("name", ["a_fixed", "a (corrected)", "a-v2", "a.RESENT"])
def test_a_correction_under_a_new_name_stops_the_run(loaded, name):
    path = loaded.deliver(name, 1, 2, 3)
    assert f"in/{name}.csv is named as another version of in/a.csv" in loaded.refusal()
    path.replace(loaded.folder / "in/a.csv")
    loaded.load(on_change="replace")
    assert loaded.ids() == [1, 2, 3]


@pytest.mark.parametrize(("choice", "ids"), [("ignore", [1, 2]), ("reload", [1, 1, 2, 2])])
def test_a_loaded_file_that_is_compressed_stops_the_run(loaded, choice, ids):
    plain = loaded.folder / "in/a.csv"
    plain.with_suffix(".csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    assert "another version" in loaded.refusal()
    loaded.load(on_change=choice)
    assert (loaded.load().record.message, loaded.ids()) == ("nothing new", ids)


@pytest.mark.parametrize("name", ["a_2", "a_v2", "a (1)", "a_fixtures", "b_fixed", "later/a"])
def test_other_names_are_new_data(loaded, name):
    loaded.deliver(name, 3, 4)
    assert loaded.load().record.loaded == 2


def test_a_merge_takes_a_correction_under_any_name(project):
    project.gated("path: out/clean, mode: merge, key: id")
    for name in ("a", "a_fixed"):
        project.deliver(name, 1, len(name) + 1)
        project.load()
    assert project.ids() == [1, 2, 8]


def test_a_file_and_its_correction_that_come_together_stop_the_run(loaded):
    loaded.deliver("b", 3, 4)
    path = loaded.deliver("b_fixed", 3, 5)
    assert "in/b_fixed.csv is named as another version of in/b.csv" in loaded.refusal()
    path.replace(loaded.folder / "in/b.csv")
    loaded.load(on_change="replace")
    assert loaded.ids() == [1, 2, 3, 5]


def test_after_a_reset_the_copy_is_still_the_one_that_is_passed_over(project):
    project.gated()
    for name in ("monday", "b"):
        project.deliver(name, 1, 2)
        project.load(on_change="ignore")
    shutil.rmtree(project.folder / "out")
    project.command("reset")
    project.load(on_change="ignore")
    assert project.states()[-1] == ("loaded", "monday")
