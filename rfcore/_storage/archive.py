"""The container of a model file: a zip of one JSON document and `.npy` arrays."""

import io
import json
import os
import secrets
import shutil
import struct
import sys
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np

from .entries import DamageError, require
from .values import ARRAY_KINDS

DOCUMENT = "rfcore.json"
# A file may unpack to this many bytes, plus this many times its own size.
FREE_BYTES, MOST_RATIO = 1 << 20, 50

_DEFLATE_LEVEL = 1  # the fastest; the arrays are narrow already
_ZIP_START, _ZIP_END = b"PK\x03\x04", b"PK\x05\x06"
_FIRST_NAME_AT, _END_BYTES = 30, 22
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError)
_NPY_VERSION = (1, 0)
_MOST_HEADER_BYTES = 256  # NumPy parses a header as a Python literal, and ours take 118
_NPY_ERRORS = (ValueError, TypeError, LookupError, OverflowError, SyntaxError, TokenError, Warning)


def write_archive(path: Path, document: Any, arrays: dict[str, np.ndarray]) -> None:
    text = json.dumps(document, allow_nan=False, indent=1)
    with replacing(path) as file:
        members = _write_zip(file, text, arrays, ())
        if sum(member.file_size for member in members) > _limit(file.tell()):
            # So that `load` takes every file that `save` writes.
            dense = {m.filename for m in members if m.file_size > MOST_RATIO * m.compress_size}
            file.seek(0)
            file.truncate()
            _write_zip(file, text, arrays, dense)


def _limit(file_size: int) -> int:
    return FREE_BYTES + MOST_RATIO * file_size


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole and on the disk."""
    target = path.resolve()  # write through a link, not over it
    if target.exists() and not target.is_file():
        raise ValueError(f"path={str(path)!r} is a folder or a device. Give the name of a file.")
    draft = target.with_name(f".rfcore-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                with suppress(OSError):  # some mounts have no modes to set
                    shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        if error.errno is None:
            raise
        # The draft's name would mean nothing to the caller.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    """Put a rename on the disk. Windows and some mounts cannot, and the file is in place anyway."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _write_zip(
    file: BinaryIO, text: str, arrays: dict[str, np.ndarray], uncompressed: Collection[str]
) -> list[zipfile.ZipInfo]:
    def add(name: str, data: Any) -> None:
        method = zipfile.ZIP_STORED if name in uncompressed else zipfile.ZIP_DEFLATED
        # A bare ZipInfo has a fixed date, so one forest always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(name), data, method, _DEFLATE_LEVEL)

    archive = zipfile.ZipFile(file, "w")
    try:
        add(DOCUMENT, text)
        for name, array in arrays.items():
            buffer = io.BytesIO()
            np.lib.format.write_array(buffer, np.asarray(array, order="C"), _NPY_VERSION, False)
            add(name, buffer.getbuffer())
        archive.close()
    finally:
        # Abandon an unfinished archive. Closing it in mid-member raises, in place of a Ctrl-C.
        archive.fp = None
    return archive.infolist()


class Archive:
    """An open model file. Raises a ValueError if it is foreign, cut short or too large."""

    def __init__(self, file: BinaryIO, subject: str) -> None:
        start = file.read(_FIRST_NAME_AT + len(DOCUMENT))
        self._size = file.seek(0, os.SEEK_END)
        file.seek(max(0, self._size - _END_BYTES))
        has_end = file.read().startswith(_ZIP_END)
        try:
            self._zip = zipfile.ZipFile(file)
            self._members = {member.filename: member for member in self._zip.infolist()}
        except (*_ZIP_ERRORS, OSError):
            self._members = {}
        if DOCUMENT not in self._members:
            raise _why_unreadable(start, has_end, subject)
        unpacked = sum(member.file_size for member in self._members.values())
        if unpacked > _limit(self._size):
            raise ValueError(
                f"{subject} would unpack to {unpacked:,} bytes, past the limit of "
                f"{_limit(self._size):,} for a file of its size. `save` writes no such file; "
                "use another copy."
            )

    def document(self) -> Any:
        data = self._take(DOCUMENT)
        try:
            return json.loads(data)
        except ValueError:
            raise DamageError(f"{DOCUMENT} is not JSON") from None

    def take_array(self, name: str) -> np.ndarray:
        data = self._take(name)
        problem, stream = (
            f"{name!r} is not a plain array of the size that it states",
            io.BytesIO(data),
        )
        try:
            require(np.lib.format.read_magic(stream) == _NPY_VERSION, problem)
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(
                stream, _MOST_HEADER_BYTES
            )
            require(dtype.kind in ARRAY_KINDS and not by_column and len(shape) <= 2, problem)
            array = np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape)
        except _NPY_ERRORS:
            raise DamageError(problem) from None
        require(array.shape == shape, problem)  # reshape fills in a negative length
        if dtype.kind == "U":
            letters = array.ravel().view(dtype.byteorder + "u4")
            require(letters.max(initial=0) <= sys.maxunicode, f"{name!r} is not Unicode")
        return array.copy()

    def _take(self, name: str) -> bytes:
        """Each member is given out once, so the limit also bounds the memory used."""
        require(name in self._members, f"{name[:80]!r} is missing or is used twice")
        member = self._members.pop(name)
        require(
            member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            and 0 <= member.header_offset < self._size,
            f"the zip entry of {name!r} is invalid",
        )
        try:
            with self._zip.open(member) as stream:
                return stream.read(member.file_size)  # a bare read() inflates past the stated size
        except _ZIP_ERRORS:
            raise DamageError(f"{name!r} fails its checksum or cannot be unpacked") from None


def _why_unreadable(start: bytes, has_end: bool, subject: str) -> ValueError:
    """A model file begins with its document's name, which tells it apart even when it is cut."""
    name = start[_FIRST_NAME_AT:]
    if _ZIP_START.startswith(start[:4]) and DOCUMENT.encode().startswith(name):
        if not has_end:
            return ValueError(f"{subject} is cut short: its end is missing. Copy or save it again.")
        if name:
            return DamageError("its table of contents is unreadable")
    remedy = "Pass a file that a forest's `save` wrote."
    if start.startswith(b"\x80"):
        remedy = "It looks like a pickle; if you trust it, open it with pickle or joblib."
    return ValueError(f"{subject} is not an rfcore model file. {remedy}")
