import shutil

from crossfire.store.history import INDEX


def test_every_folders_runs_are_listed_whatever_becomes_of_the_index(crossfire, tmp_path):
    (other := tmp_path / "other").mkdir()
    assert crossfire("run", "--mode", "write", "An ode.", "--dry-run", cwd=other).code == 0
    crossfire.run()

    def listed():
        out = crossfire("runs", "--all").out
        return "An ode." in out, "Write a toast" in out

    assert listed() == (True, True)
    (index := crossfire.home / ".cache/crossfire" / INDEX).write_bytes(b"damaged" * 1000)
    assert listed() == (True, True)
    shutil.rmtree(other)
    assert listed() == (False, True)
    assert crossfire("clean", "--yes").code == 0
    assert not index.exists()
