"""Where compiled code, locks and the checkpoints' secret are kept. None of it is worth a failed fit."""

import atexit
import contextlib
import functools
import os
import shutil
import stat
import tempfile
from pathlib import Path

import platformdirs

from mechfit.runtime import scratch

MOST_BYTES = 200_000_000  # of compiled code: enough for some hundreds of models and shapes of data


@functools.cache
def folder() -> Path:
    """The user's cache folder or, if that cannot be written, a private one among the temporary files."""
    if _usable(_usual()):
        return _usual()
    user = os.getuid() if hasattr(os, "getuid") else None  # on Windows each user has a temporary folder
    spare = Path(tempfile.gettempdir(), "mechfit" if user is None else f"mechfit-{user}")
    with contextlib.suppress(OSError):
        spare.mkdir(mode=0o700, exist_ok=True)
        found = spare.lstat()
        # Code is run from it, so it must not be one that someone else laid there.
        if (user is None or (found.st_uid, found.st_mode) == (user, stat.S_IFDIR | 0o700)) and _usable(spare):
            return spare
    own = tempfile.mkdtemp(prefix="mechfit-")
    atexit.register(shutil.rmtree, own, ignore_errors=True)
    return Path(own)


def _usual() -> Path:
    return Path(platformdirs.user_cache_dir("mechfit"))


def _usable(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_absolute():  # without a home it begins with a literal ~
            path.mkdir(parents=True, exist_ok=True)
            scratch.probe(path)
            return True
    return False


@functools.cache
def compiled_code() -> Path:
    """The folder for it, cut back to its limit by dropping what was used longest ago.

    JAX's own limit reads the whole folder again, under a lock, for each function that it adds.
    """
    path = folder() / "jax"
    total = 0
    with contextlib.suppress(OSError):  # another command may be doing the same
        path.mkdir(exist_ok=True)
        files = {each: each.stat() for each in path.iterdir()}
        for each in sorted(files, key=lambda f: max(files[f].st_atime, files[f].st_mtime), reverse=True):
            total += files[each].st_size
            if total > MOST_BYTES:
                each.unlink(missing_ok=True)
        _drop_damaged(path)
    return path


def _drop_damaged(code: Path) -> None:
    """JAX writes an entry in place, and never replaces one that a kill or a full disk has cut short.

    Only the entries that have changed since the last look are read.
    """
    from jax._src.compilation_cache import decompress_executable

    stamp = code.with_suffix(".checked")
    last_look = stamp.stat().st_mtime if stamp.exists() else 0.0
    began = code.with_suffix(f".checking-{os.getpid()}")
    began.touch()
    try:
        for entry in code.glob("*-cache"):
            if entry.stat().st_mtime >= last_look:
                try:
                    decompress_executable(entry.read_bytes())
                except Exception:  # each library for compression has an error of its own
                    entry.unlink(missing_ok=True)
        began.replace(stamp)
    finally:
        began.unlink(missing_ok=True)


@functools.cache
def house_libraries() -> None:
    """Matplotlib complains, and PyTensor and Numba fail, without a home. This must precede their import."""
    home = os.path.expanduser("~")  # noqa: PTH111
    if os.path.isdir(home) and os.access(home, os.W_OK) and folder() == _usual():  # noqa: PTH112
        return
    os.environ.setdefault("MPLCONFIGDIR", str(folder() / "matplotlib"))
    os.environ.setdefault("NUMBA_CACHE_DIR", str(folder() / "numba"))
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if "compiledir" not in flags:
        own = f'base_compiledir="{(folder() / "pytensor").as_posix()}"'
        os.environ["PYTENSOR_FLAGS"] = ",".join(filter(None, [flags, own]))
