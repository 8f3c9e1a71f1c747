"""Take dropped files into a project. They wait in a folder of their own until all have come."""

import filecmp
import itertools
import os
import re
import shutil
import unicodedata
import zipfile
import zlib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from mechfit import InputError
from mechfit.app.project import DATA, WAITING

LARGEST_FILE = 50_000_000  # bytes, as for any file that mechfit reads
MOST_FILES = 2000  # a plate of single molecules has about 1,000
_LARGEST_DROP = 10 * LARGEST_FILE  # unpacked
_LONGEST_NAME = 200  # bytes
_DEEPEST = 8  # folders
_LITTER = re.compile(r"(?i)\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini")
# A project may be copied to any system, and Windows is the strictest.
_FORBIDDEN_CHARACTER = re.compile(r'[<>:"|?*\x00-\x1f]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com[1-9]|lpt[1-9])(\..*)?")


class Upload:
    """The files of one drop."""

    def __init__(self, project: Path, name: str) -> None:
        if not re.fullmatch(r"[\w-]{1,40}", name, re.ASCII):
            raise InputError("The drop has no proper name. Reload the page.")
        self.project = project
        self.folder = project / WAITING / name
        self.size = 0
        self.count = 0

    def _place(self, path: str) -> Path | None:
        """None for what a system leaves in folders."""
        parts = [each for each in re.split(r"[/\\]", path) if each not in ("", ".")]
        if ".." in parts or not 0 < len(parts) <= _DEEPEST:
            raise InputError(f"{path} leads out of its folder, or lies over {_DEEPEST} folders deep.")
        if any(map(_LITTER.fullmatch, parts)):
            return None
        names = [_portable(each) for each in parts]
        if any(len(each.encode()) > _LONGEST_NAME for each in names):
            raise InputError(f"The name {path[:60]}… is too long. Shorten it.")
        self._admit(path, count=1)
        place = self.folder.joinpath(*names)
        place.parent.mkdir(parents=True, exist_ok=True)
        return _free(place)

    def _admit(self, name: str, *, size: int = 0, count: int = 0) -> None:
        if self.size + size > _LARGEST_DROP or self.count + count > MOST_FILES:
            raise _beyond_the_limit(name)
        self.size += size
        self.count += count

    async def receive(self, path: str, chunks: AsyncIterator[bytes]) -> None:
        place = self._place(path)
        if place is None:
            return
        try:
            with place.open("xb") as file:
                async for chunk in chunks:
                    _refuse_large(path, file.tell() + len(chunk))
                    self._admit(path, size=len(chunk))
                    file.write(chunk)
        except BaseException:
            place.unlink(missing_ok=True)
            raise

    def _unpack(self, archive: Path) -> None:
        """Into a folder of its name. Python reads no more of a member than its stated size."""
        folder = _free(archive.with_suffix(""))
        try:
            with zipfile.ZipFile(archive) as opened:
                members = [each for each in opened.infolist() if not each.is_dir()]
                sizes = [each.file_size for each in members]
                _refuse_large(f"A file in {archive.name}", max(sizes, default=0))
                if len(members) > MOST_FILES:
                    raise _beyond_the_limit(archive.name)
                self._admit(archive.name, size=sum(sizes))
                for member in members:
                    place = self._place(f"{folder.relative_to(self.folder)}/{member.filename}")
                    if place:
                        place.write_bytes(opened.read(member))
        except (InputError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise InputError(f"{archive.name} was not unpacked. {error}") from None
        finally:
            archive.unlink()

    def finish(self) -> tuple[list[str], list[str]]:
        """Move everything into the project. Returns the paths there, and what was refused."""
        refusals = []
        archives = [
            each for each in self.folder.rglob("*") if each.suffix.lower() == ".zip" and each.is_file()
        ]
        for archive in archives:
            try:
                self._unpack(archive)
            except InputError as error:
                refusals.append(str(error))
        paths = [_take_in(each, self.project) for each in sorted(self.folder.glob("*"))]
        shutil.rmtree(self.folder, ignore_errors=True)
        return paths, refusals


def keep(project: Path, name: str, content: bytes) -> str:
    """Take in a file that the app has made, and return its path in the project."""
    waiting = project / WAITING / name
    waiting.parent.mkdir(exist_ok=True)
    waiting.write_bytes(content)
    path = _take_in(waiting, project)
    waiting.unlink(missing_ok=True)
    return path


def discard_unfinished(project: Path) -> None:
    shutil.rmtree(project / WAITING, ignore_errors=True)


def _take_in(source: Path, project: Path) -> str:
    """It gets a name that is free, unless the project has the very same under its name already."""
    data = project / DATA
    data.mkdir(exist_ok=True)
    places = _places(data / source.name)
    place = next(each for each in places if not os.path.lexists(each) or _same(source, each))
    if not place.exists():
        source.rename(place)
    return f"{DATA}/{place.name}"


def _portable(name: str) -> str:
    name = _FORBIDDEN_CHARACTER.sub("_", unicodedata.normalize("NFC", name))
    return f"_{name}" if _DEVICE.fullmatch(name) else name


def _refuse_large(name: str, size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"{name} holds over {LARGEST_FILE // 10**6} MB, the limit. Keep only the data.")


def _beyond_the_limit(name: str) -> InputError:
    return InputError(
        f"{name} is beyond the limit of {MOST_FILES:,} files and {_LARGEST_DROP // 10**6} MB at once."
    )


def _places(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem} ({number})")


def _free(path: Path) -> Path:
    return next(each for each in _places(path) if not os.path.lexists(each))


def _same(one: Path, other: Path) -> bool:
    if not (one.is_dir() and other.is_dir()):
        return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)
    names = {each.name for each in one.iterdir()}
    if names != {each.name for each in other.iterdir()}:
        return False
    return all(_same(one / name, other / name) for name in names)
