import hashlib
import shutil

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.fetching import fetch
from pytest_contextbench.suites.vendored import PinnedFile, Pins, pins
from tests.doubles.server import LoopbackServer, Response
from tests.harness import EVALS, ROOT

CONTENT = {"questions.jsonl": b"{}\n", "files/a.txt": b"a\n"}
PINS = Pins(
    repository="some/one",
    commit="0" * 40,
    files={n: PinnedFile(path=f"src/{n}", sha256=hashlib.sha256(c).hexdigest()) for n, c in CONTENT.items()},
)


class Mirror(LoopbackServer):
    def __init__(self, files):
        super().__init__()
        self.files = files

    def respond(self, method, path, headers, body):
        return Response(self.files[path[1:]]) if path[1:] in self.files else Response(b"", 404)


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("prefix", ["src/", ""], ids=["repository-layout", "vendor-layout"])
def test_a_mirror_fills_the_folder_and_a_second_fetch_needs_nothing(tmp_path, prefix):
    seen = []
    with Mirror({prefix + name: content for name, content in CONTENT.items()}) as mirror:
        counts = [fetch(PINS, tmp_path / "data", mirror.url, seen.append) for _ in range(2)]

    assert (counts, seen) == ([2, 0], list(CONTENT))
    assert files_in(tmp_path / "data") == CONTENT


@pytest.mark.parametrize(
    ("served", "message"),
    [
        ({**CONTENT, "files/a.txt": b"b\n"}, "files/a.txt from .* differs"),
        ({"questions.jsonl": b"{}\n"}, "a.txt: 404"),
    ],
)
def test_one_bad_file_is_named_and_nothing_is_kept(tmp_path, served, message):
    with Mirror(served) as mirror, pytest.raises(UserError, match=message):
        fetch(PINS, tmp_path / "data", mirror.url, print)

    assert files_in(tmp_path) == {}


def test_the_vendor_folder_shows_the_manifest_in_use():
    assert Pins.model_validate_json((ROOT / "vendor/contextbench/manifest.json").read_bytes()) == pins()


def test_without_the_data_the_suite_is_skipped_with_the_command(project):
    shutil.copy(EVALS / "retrieval" / "cloud.eval.toml", project.path)

    result = project.pytest("--model=idle")

    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines(["contextbench: 1 skipped: *run `contextbench fetch`"])


def test_fetched_data_is_collected_until_a_byte_changes(project, real_data):
    shutil.copy(EVALS / "retrieval" / "cloud.eval.toml", project.path)

    fetched = project.cli("fetch", "--from", real_data)
    whole = project.pytest("--collect-only", "-q")
    pets = project.path / "vendor/contextbench/files/pets.txt"
    pets.write_bytes(pets.read_bytes().replace(b"0", b"1", 1))
    changed = project.pytest("--collect-only", "-q")

    assert (fetched.ret, len(fetched.errlines)) == (0, len(pins().files))
    whole.stdout.fnmatch_lines(["100 tests collected*"])
    changed.stdout.fnmatch_lines(["*pets.txt differs from the pinned file*"])
    assert changed.ret == pytest.ExitCode.INTERRUPTED
