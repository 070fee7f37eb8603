"""The disk cache of `kernel`, on a function from outside the package."""

import errno
import runpy

import numba
import pytest

from soccer_envs.compiled import jit, numba_internals

DAMAGES = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "zeroed inside": lambda data: data[: len(data) // 3] + bytes(64) + data[len(data) // 3 + 64 :],
    "renamed entry": lambda data: data.replace(b".1.nbc", b"/1.nbc").replace(b"add", b"sub"),
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Loads the kernel as a new process would, and returns its result and whether it came from the cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "amount.py").write_text("AMOUNT = 1")
    (tmp_path / "lab.py").write_text("from soccer_envs.compiled import kernel\n@kernel\ndef add(x): return x + AMOUNT")

    def start():
        jit._digest.cache_clear()
        amount = runpy.run_path(str(tmp_path / "amount.py"))["AMOUNT"]
        module = {"__name__": __name__, "AMOUNT": amount}
        exec(compile((tmp_path / "lab.py").read_text(), tmp_path / "lab.py", "exec"), module)
        return module["add"](1), bool(module["add"].stats.cache_hits)

    return start


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_file_is_compiled_again_once(start, tmp_path, pattern, damage):
    start()
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [(2, False), (2, True)]


def test_a_disk_that_fills_up_leaves_no_stale_code(start, tmp_path, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    start()
    (tmp_path / "amount.py").write_text("AMOUNT = 2")
    monkeypatch.setattr(numba_internals._CheckedFiles, "_save_data", no_space)
    assert [start(), start()] == [(3, False), (3, False)]


def test_a_cache_folder_that_cannot_be_made_is_passed_over(start, tmp_path):
    (tmp_path / "cache").touch()
    assert start() == (2, False)
