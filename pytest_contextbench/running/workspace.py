"""The file system that one attempt sees. It has no path to the host's."""

from __future__ import annotations

import base64
import posixpath
import threading
from collections.abc import Iterator, Mapping, MutableMapping
from itertools import islice

from deepagents.backends import protocol
from deepagents.backends.utils import (
    InvalidGlobPatternError,
    compile_grep_include_glob,
    perform_string_replacement,
    slice_read_response,
)

from pytest_contextbench.suites.case import CORPUS_DIR

# read_file hands these to the model as base64 blocks, not as lines.
_MEDIA = (
    "png jpeg jpg webp gif heic heif mp4 mpeg mov avi flv mpg webm wmv "
    "3gpp wav mp3 aiff aac ogg flac pdf ppt pptx mkv"
)


class Workspace(protocol.BackendProtocol):
    """The attempt's own files, by absolute path, over a shared corpus that it can only read.

    deepagents' disk backend is not used, because its grep depends on ripgrep and on file sizes.
    """

    def __init__(self, own: MutableMapping[str, bytes], corpus: Mapping[str, bytes] | None = None) -> None:
        self._own = own
        self._corpus = corpus
        # Parallel tool calls run in threads, where two edits of one file could lose one of them.
        self._editing = threading.Lock()

    def ls(self, path: str) -> protocol.LsResult:
        folder = _absolute(path)
        inside = self._under(folder)
        if folder in inside:
            return protocol.LsResult(error=f"Path '{path}': not_a_directory")
        if not inside and folder != "/":
            return protocol.LsResult(error=f"Path '{path}': path_not_found")
        entries: dict[str, protocol.FileInfo] = {}
        for file, relative in inside.items():
            name, slash, _ = relative.partition("/")
            child = posixpath.join(folder, name) + slash
            entries[child] = {"path": child, "is_dir": child != file}
        return protocol.LsResult(entries=list(entries.values()))

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> protocol.ReadResult:
        if (content := self._get(file_path)) is None:
            return protocol.ReadResult(error=f"File '{file_path}' not found")
        if _is_media(file_path):
            return protocol.ReadResult(
                file_data={"content": base64.b64encode(content).decode(), "encoding": "base64"}
            )
        return slice_read_response(
            {"content": content.decode(errors="replace"), "encoding": "utf-8"}, offset, limit
        )

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> protocol.GrepResult:
        try:
            files = self._matching(path, glob)
        except InvalidGlobPatternError as error:
            return protocol.GrepResult(error=str(error), matches=[])
        needle = pattern.encode(errors="replace")
        found: Iterator[protocol.GrepMatch] = (
            {"path": file, "line": number, "text": text}
            for file in files
            if not _is_media(file)
            for number, text in _lines_with(needle, self._get(file) or b"")
        )
        matches = list(found if max_count is None else islice(found, max(max_count, 0)))
        return protocol.GrepResult(matches=matches, truncated=next(found, None) is not None)

    def glob(self, pattern: str, path: str | None = None) -> protocol.GlobResult:
        try:
            return protocol.GlobResult(
                matches=[{"path": f, "is_dir": False} for f in self._matching(path, pattern)]
            )
        except InvalidGlobPatternError as error:
            return protocol.GlobResult(error=str(error))

    def write(self, file_path: str, content: str) -> protocol.WriteResult:
        if refusal := self._put(file_path, content.encode(errors="replace")):
            return protocol.WriteResult(error=f"Error writing file '{file_path}': {refusal}")
        return protocol.WriteResult(path=file_path)

    def edit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool = False
    ) -> protocol.EditResult:
        with self._editing:
            return self._edit(file_path, old_string, new_string, replace_all)

    def _edit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool
    ) -> protocol.EditResult:
        if (content := self._get(file_path)) is None:
            return protocol.EditResult(error=f"Error: File '{file_path}' not found")
        result = perform_string_replacement(
            content.decode(errors="replace"), old_string, new_string, replace_all
        )
        if isinstance(result, str):
            return protocol.EditResult(error=result)
        if refusal := self._put(file_path, result[0].encode(errors="replace")):
            return protocol.EditResult(error=f"Error editing file '{file_path}': {refusal}")
        return protocol.EditResult(path=file_path, occurrences=result[1])

    def delete(self, file_path: str) -> protocol.DeleteResult:
        files = self._under(_absolute(file_path))
        if not files:
            return protocol.DeleteResult(error=f"Error: '{file_path}' not found")
        if any(self._in_corpus(file) for file in files):
            return protocol.DeleteResult(error=f"Error deleting '{file_path}': {CORPUS_DIR} is read-only")
        for file in files:
            self._own.pop(file, None)
        return protocol.DeleteResult(path=file_path)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[protocol.FileUploadResponse]:
        return [protocol.FileUploadResponse(path, self._put(path, content)) for path, content in files]

    def download_files(self, paths: list[str]) -> list[protocol.FileDownloadResponse]:
        return [
            protocol.FileDownloadResponse(path, content, protocol.FILE_NOT_FOUND if content is None else None)
            for path, content in zip(paths, map(self._get, paths), strict=True)
        ]

    def _in_corpus(self, path: str) -> bool:
        return self._corpus is not None and f"{path}/".startswith(f"{CORPUS_DIR}/")

    def _get(self, path: str) -> bytes | None:
        path = _absolute(path)
        if self._corpus is not None and self._in_corpus(path):
            return self._corpus.get(path.removeprefix(f"{CORPUS_DIR}/"))
        return self._own.get(path)

    def _put(self, path: str, content: bytes) -> str | None:
        """Store the file, or say why not."""
        path = _absolute(path)
        if self._in_corpus(path):
            return f"{CORPUS_DIR} is read-only"
        if path == "/" or self._under(path).keys() - {path}:
            return "it is a directory"
        try:
            self._own[path] = content
        except OSError as error:
            return error.strerror
        return None

    def _under(self, path: str) -> dict[str, str]:
        """The files at or below a path, in order, each with its name relative to that path."""
        prefix = path.rstrip("/") + "/"
        files = sorted([*self._own, *(f"{CORPUS_DIR}/{name}" for name in self._corpus or ())])
        if path in files:
            return {path: posixpath.basename(path)}
        return {file: file.removeprefix(prefix) for file in files if file.startswith(prefix)}

    def _matching(self, path: str | None, pattern: str | None) -> list[str]:
        files = self._under(_absolute(path or "/"))
        if not pattern:
            return list(files)
        matches = compile_grep_include_glob(pattern)
        return [file for file, relative in files.items() if matches(relative)]


def _absolute(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def _is_media(path: str) -> bool:
    return posixpath.splitext(path)[1][1:].lower() in _MEDIA.split()


def _lines_with(needle: bytes, content: bytes) -> Iterator[tuple[int, str]]:
    """Jumps from match to match, which is far faster than testing every line."""
    if b"\n" in needle:
        return
    number, counted, position = 1, 0, 0
    while position < len(content) and (hit := content.find(needle, position)) >= 0:
        start = content.rfind(b"\n", 0, hit) + 1
        end = content.find(b"\n", hit)
        position = len(content) if end < 0 else end + 1
        number += content.count(b"\n", counted, start)
        counted = start
        yield number, content[start:position].rstrip(b"\r\n").decode(errors="replace")
