"""The one way to write an output.

An output is claimed first, which changes nothing, and opened once the inputs are known to be good. A file appears whole
or not at all. Anything else (a device, a FIFO, `-`, or a descriptor that we were given) is a stream, and just gets the
bytes.
"""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self
lazy import shutil
lazy import tempfile

from portfolio.errors import PortfolioError
from portfolio.files.kinds import Kind, named_like_formula
from portfolio.files.packing import packed, packing_named, unpacked
from portfolio.signals import signals_held

STANDARD = Path("-")
# A file that is mounted by itself, or lies in a folder that is not ours, can be written but not replaced.
_ONLY_IN_PLACE = (errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS)


class Outputs:
    """All that one command writes. On exit, every stream's reader sees its end."""

    def __init__(self, inputs: Iterable[Path | None]) -> None:
        self._inputs = [path for path in inputs if path]
        self._claimed: list[tuple[Output, bool]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for output, _ in self._claimed:
            output.close()

    def claim(self, path: Path, kind: Kind, force: bool = False) -> Output:
        """With `force`, it may replace any file but an input."""
        self._claimed.append((output := Output(path, kind), force))
        return output

    def check(self) -> None:
        """Raises PortfolioError unless every output can be written, and at no loss."""
        earlier: list[Path] = []
        for output, force in self._claimed:
            if output.is_stream and not output.path.is_file():
                continue
            if any(_same(output.path, path) for path in self._inputs):
                raise output.refusal("it is an input")
            if not output.is_stream:
                if any(_same(output.path, path) for path in earlier):
                    raise output.refusal("another output goes there")
                output.check(force)
                earlier.append(output.path)


def _same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


class Output:
    def __init__(self, path: Path, kind: Kind) -> None:
        self.path, self._kind, self._packing = path, kind, packing_named(path)
        self._target = Path(os.path.realpath(path))
        self._given = _given_descriptor(path)
        self.is_stream = self._given is not None or (path.exists() and not _is_named_file_or_folder(path))
        self._stream: int | None = None
        self._greet_reader()

    @property
    def is_standard(self) -> bool:
        return self._given == 1

    @property
    def is_open(self) -> bool:
        return self._stream is not None

    def refusal(self, cause: str) -> PortfolioError:
        return PortfolioError(f"{self.path}: refusing to overwrite it with the {self._kind.noun}, since {cause}")

    def failure(self, cause: object) -> PortfolioError:
        return PortfolioError(f"{self.path}: cannot write the {self._kind.noun}: {cause}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise self.failure(error.strerror) from None

    def check(self, force: bool) -> None:
        if self._packing and not self._packing.module:
            raise self.failure(f"{self._packing.suffix} is not supported; use .gz, .xz or .bz2")
        with self.blamed():
            if self._target.exists():
                os.close(os.open(self._target, os.O_WRONLY))
                if not force:
                    self._refuse_other_kinds()
            else:
                self._nameless(self._target.parent).close()

    def _refuse_other_kinds(self) -> None:
        with self._target.open("rb") as file:
            try:
                content, _ = unpacked(file)
                if not content.read(1):
                    return
                content.seek(0)
                ours = self._kind.recognises(content)
            except Exception:  # zipfile, zlib, lzma and bz2 each fail in ways of their own
                ours = False
        if named_like_formula(self.path):
            raise self.refusal("by its name it holds a formula")
        if not ours:
            raise self.refusal("it holds a formula or some other kind of file; remove it first if you mean to")

    def open(self) -> None:
        """Waits for a FIFO's reader, as any program would. A file needs no opening."""
        if self.is_stream and self._stream is None:
            with self.blamed():
                self._stream = (
                    os.open(self.path, os.O_WRONLY | os.O_TRUNC) if self._given is None else os.dup(self._given)
                )

    def _greet_reader(self) -> None:
        """Lets a reader that already waits at a FIFO in, so that it sees the end however we end."""
        if self._stream is None and self._given is None and self.is_stream and self.path.is_fifo():
            with suppress(OSError):
                self._stream = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
                os.set_blocking(self._stream, True)

    def close(self) -> None:
        self._greet_reader()
        if self._stream is not None:
            descriptor, self._stream = self._stream, None
            os.close(descriptor)

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """A file gets what was written only if the block ends well."""
        self.open()
        with self.blamed(), self.draft() if self._stream is None else os.fdopen(os.dup(self._stream), "wb") as file:
            with packed(file, self._packing) as content:
                yield content
            if not self.is_stream:
                self._install(file)

    def write(self, data: bytes) -> None:
        with self.writing() as file:
            file.write(data)

    def draft(self) -> IO[bytes]:
        """A file with no name, which vanishes however we end. It lies beside the output if it can."""
        with self.blamed():
            beside = not self.is_stream and os.access(self._target.parent, os.W_OK)
            return self._nameless(self._target.parent if beside else Path(tempfile.gettempdir()))

    @staticmethod
    def _nameless(folder: Path) -> IO[bytes]:
        # Unlike tempfile's, this one can be given a name later. Network file systems lack such files.
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
        return tempfile.TemporaryFile(dir=folder)

    def publish(self, draft: IO[bytes]) -> None:
        """Makes a draft's bytes the output."""
        if self.is_stream or self._packing:
            with self.writing() as file:
                _copy(draft, file)
        else:
            with self.blamed():
                self._install(draft)

    @signals_held()
    def _install(self, draft: IO[bytes]) -> None:
        staged = self._target.with_name(f".portfolio-{os.urandom(6).hex()}")
        try:
            try:
                # With a folder's descriptor Python calls linkat, which follows the link. An absolute path ignores it.
                os.link(f"/proc/self/fd/{draft.fileno()}", staged, src_dir_fd=draft.fileno())
            except OSError:
                with staged.open("xb") as file:
                    _copy(draft, file)
            with suppress(OSError):
                old = self._target.stat()
                staged.chmod(stat.S_IMODE(old.st_mode))
                os.chown(staged, old.st_uid, old.st_gid)
            staged.replace(self._target)
        except OSError as error:
            if error.errno not in _ONLY_IN_PLACE:
                raise
            with self._target.open("wb") as file:
                _copy(draft, file)
        finally:
            with suppress(OSError):
                staged.unlink()


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which takes the place of an absent or empty one if the block ends well."""
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise PortfolioError(f"{folder}: it is not an empty folder")
    # One that exists may be mounted, or be somebody's working folder, so it stays.
    exists = folder.exists()
    staged = (folder if exists else folder.parent) / f".portfolio-{os.urandom(6).hex()}"
    staged.mkdir(parents=True)
    try:
        yield staged
        for path in list(staged.iterdir()) if exists else [staged]:
            path.rename(folder / path.name if exists else folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _copy(draft: IO[bytes], file: IO[bytes]) -> None:
    draft.seek(0)
    file.writelines(iter(lambda: draft.read(1 << 20), b""))


def _is_named_file_or_folder(path: Path) -> bool:
    """A path in /proc may lead to a file that has no name, and so cannot be replaced."""
    return path.is_dir() or (path.is_file() and path.stat().st_nlink > 0)


def _given_descriptor(path: Path) -> int | None:
    """Our descriptor that the path stands for. Opening its file afresh would erase or overwrite what is there."""
    if path == STANDARD:
        return 1
    named = [int(path.name)] if str(path.parent) in ("/dev/fd", "/proc/self/fd") and path.name.isdecimal() else []
    for descriptor in (1, 2, *named):
        with suppress(OSError):
            status = os.fstat(descriptor)
            if os.path.samestat(path.stat(), status) and (not stat.S_ISCHR(status.st_mode) or os.isatty(descriptor)):
                return descriptor
    return None
