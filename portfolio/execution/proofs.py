"""Each run writes its proof to a nameless file beside the user's. The winner's is then copied into place."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import IO, NamedTuple

from portfolio.errors import PortfolioError

# Beyond the file's last block, which may still have room on a full disk.
_PROBE_DISTANCE = 1 << 16


class ProofTarget(NamedTuple):
    path: Path
    binary: bool = True

    def clear(self) -> None:
        """An old proof, or half a new one, must not pass for this formula's."""
        if not self._is_stream:
            try:
                self.path.write_bytes(b"")
            except OSError as error:
                raise self.failure(error.strerror) from None

    @property
    def _is_stream(self) -> bool:
        return self.path.is_fifo() or self.path.is_char_device()

    def draft(self) -> IO[bytes]:
        folder = self.path.resolve().parent
        try:
            return tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) and not self._is_stream else None)
        except OSError as error:
            raise self.failure(error.strerror) from None

    def check_room(self, draft: IO[bytes]) -> None:
        """On a full disk some solvers abort, and others answer with half a proof. Either way, no more fits."""
        size = draft.seek(0, os.SEEK_END)
        try:
            os.pwrite(draft.fileno(), b"0", size + _PROBE_DISTANCE)
            draft.truncate(size)
        except OSError as error:
            raise self.failure(error.strerror) from None

    def publish(self, draft: IO[bytes]) -> None:
        self.check_room(draft)
        try:
            draft.seek(0)
            with self.path.open("wb") as file:
                shutil.copyfileobj(draft, file)
        except OSError as error:
            self.clear()
            raise self.failure(error.strerror) from None

    def failure(self, cause: object) -> PortfolioError:
        return PortfolioError(f"{self.path}: cannot write the proof: {cause}")
