"""Take dropped files into a project. They wait in a folder of their own until all have come."""

import filecmp
import itertools
import re
import shutil
import unicodedata
import zipfile
import zlib
from collections.abc import AsyncIterator
from pathlib import Path

from mechfit.app.project import DATA
from mechfit.data.table.sheets import LARGEST_FILE
from mechfit.errors import InputError
from mechfit.runtime import output

LARGEST_DROP, MOST_FILES = 10 * LARGEST_FILE, 2000  # unpacked; a plate of single molecules has about 1,000
_WAITING = ".dropped"
_LONGEST_NAME, _DEEPEST = 200, 8  # bytes, and folders
_LITTER = re.compile(r"(?i)\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini")


class Drop:
    def __init__(self, project: Path, name: str) -> None:
        if not re.fullmatch(r"[\w-]{1,40}", name, re.ASCII):
            raise InputError("The drop has no proper name. Reload the page.")
        self.project, self.folder, self.size, self.count = project, project / _WAITING / name, 0, 0

    def _place(self, path: str) -> Path | None:
        """None for what a system leaves in folders. A name keeps no character that any system forbids."""
        parts = [each for each in re.split(r"[/\\]", path) if each not in ("", ".")]
        if ".." in parts or not 0 < len(parts) <= _DEEPEST:
            raise InputError(f"{path} leads out of its folder, or lies over {_DEEPEST} folders deep.")
        if any(map(_LITTER.fullmatch, parts)):
            return None
        names = [re.sub(r'[<>:"|?*\x00-\x1f]', "_", unicodedata.normalize("NFC", each)) for each in parts]
        if any(len(each.encode()) > _LONGEST_NAME for each in names):
            raise InputError(f"The name {path[:60]}… is too long. Shorten it.")
        self._admit(path, 0, 1)
        place = self.folder.joinpath(*("_" * output.reserved(each) + each for each in names))
        place.parent.mkdir(parents=True, exist_ok=True)
        return _free(place)

    def _admit(self, name: str, size: int, count: int = 0) -> None:
        if self.size + size > LARGEST_DROP or self.count + count > MOST_FILES:
            raise InputError(
                f"{name} is beyond the limit of {MOST_FILES:,} files and {LARGEST_DROP // 10**6} MB at once."
            )
        self.size, self.count = self.size + size, self.count + count

    async def receive(self, path: str, chunks: AsyncIterator[bytes]) -> None:
        if (place := self._place(path)) is None:
            return
        try:
            with place.open("xb") as file:
                async for chunk in chunks:
                    _refuse_large(path, file.tell() + len(chunk))
                    self._admit(path, len(chunk))
                    file.write(chunk)
        except BaseException:
            place.unlink(missing_ok=True)
            raise

    def _unpack(self, archive: Path) -> None:
        """Into a folder of its name. Python reads no more of a member than its stated size."""
        name, folder = archive.name, _free(archive.with_suffix(""))
        try:
            with zipfile.ZipFile(archive) as opened:
                members = [each for each in opened.infolist() if not each.is_dir()]
                _refuse_large(f"A file in {name}", max((each.file_size for each in members), default=0))
                if len(members) > MOST_FILES:
                    self._admit(name, 0, len(members))
                self._admit(name, sum(each.file_size for each in members))
                for member in members:
                    if place := self._place(f"{folder.relative_to(self.folder)}/{member.filename}"):
                        place.write_bytes(opened.read(member))
        except (InputError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise InputError(f"{name} was not unpacked. {error}") from None
        finally:
            archive.unlink()

    def finish(self) -> tuple[list[str], list[str]]:
        """Move everything into the project. Returns the paths there, and what was refused."""
        paths, refused, data = [], [], self.project / DATA
        for archive in [
            each for each in self.folder.rglob("*") if each.suffix.lower() == ".zip" and each.is_file()
        ]:
            try:
                self._unpack(archive)
            except InputError as error:
                refused.append(str(error))
        data.mkdir(exist_ok=True)
        for each in sorted(self.folder.glob("*")):
            if not _same(each, place := data / each.name):
                each.rename(place := _free(place))
            paths.append(f"{DATA}/{place.name}")
        shutil.rmtree(self.folder, ignore_errors=True)
        return paths, refused


def discard_unfinished(project: Path) -> None:
    shutil.rmtree(project / _WAITING, ignore_errors=True)


def _refuse_large(name: str, size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"{name} holds over {LARGEST_FILE // 10**6} MB, the limit. Keep only the data.")


def _free(path: Path) -> Path:
    others = (path.with_stem(f"{path.stem} ({number})") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not each.exists())


def _same(one: Path, other: Path) -> bool:
    if not (one.is_dir() and other.is_dir()):
        return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)
    names = [{each.name for each in folder.iterdir()} for folder in (one, other)]
    return names[0] == names[1] and all(_same(one / name, other / name) for name in names[0])
