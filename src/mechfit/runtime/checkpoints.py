"""Finished pieces of work on disk, so that a command that was stopped carries on.

A checkpoint is a pickle, and reading one could run code. Each is signed with a secret of this user's, and
one that is damaged or comes from someone else is never read.
"""

import contextlib
import functools
import hashlib
import hmac
import logging
import re
import secrets
import shutil
from pathlib import Path

import filelock

from mechfit.runtime import caches, scratch

log = logging.getLogger("mechfit")
_OF_A_TASK = re.compile(r"[0-9a-f]{32}-\d+")  # the digest of a piece of work, and the task's number in it


class Checkpoints:
    def __init__(self, folder: Path, *, quiet: bool = False) -> None:
        self.folder = folder
        self.quiet = quiet
        self.said: set[str] = set()

    def read(self, key: str) -> bytes | None:
        try:
            content = (self.folder / key).read_bytes()
        except OSError:
            return None
        if not hmac.compare_digest(content[:32], _signature(key, content[32:])):
            self._say(
                f"A checkpoint in {self.folder} is damaged or is not yours, so that work is done again."
            )
            return None
        self._say(f"Carrying on from the checkpoints in {self.folder}.")
        return content[32:]

    def write(self, key: str, content: bytes) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with scratch.folder(self.folder) as staging:
                (staging / key).write_bytes(_signature(key, content) + content)
                (staging / key).replace(self.folder / key)
        except OSError as error:
            self._say(
                f"Cannot keep a checkpoint in {self.folder}: {error.strerror}. The work goes on without it."
            )

    def clear(self) -> None:
        """Remove the checkpoints of tasks, and the folder too unless something else is in it."""
        with contextlib.suppress(OSError):
            for path in list(self.folder.iterdir()):
                if _OF_A_TASK.fullmatch(path.name):
                    path.unlink(missing_ok=True)
                elif path.name.startswith(scratch.PREFIX):
                    shutil.rmtree(path, ignore_errors=True)
            self.folder.rmdir()

    def _say(self, message: str) -> None:
        if not self.quiet and message not in self.said:
            self.said.add(message)
            log.warning(message)


@functools.cache
def code_digest() -> str:
    """Another version's work is stale too."""
    import importlib.metadata

    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    versions = [importlib.metadata.version(name) for name in ("jax", "jaxlib", "numpy", "scipy", "numpyro")]
    return hashlib.sha256(sources + repr(versions).encode()).hexdigest()


def _signature(key: str, content: bytes) -> bytes:
    return hmac.digest(_secret() + key.encode(), content, "sha256")


@functools.cache
def _secret() -> bytes:
    with contextlib.suppress(OSError):
        path = caches.folder() / "secret"
        with filelock.FileLock(path.with_suffix(".lock")):
            path.touch(mode=0o600)
            if len(path.read_bytes()) != 32:
                path.write_bytes(secrets.token_bytes(32))
            return path.read_bytes()
    return secrets.token_bytes(32)
