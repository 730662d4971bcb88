import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from deepagents.backends import FilesystemBackend

from pytest_contextbench.workspace.files import Workspace
from pytest_contextbench.workspace.sandbox.disk import DiskStore
from pytest_contextbench.workspace.sandbox.limits import Limits

CORPUS = {
    "a.txt": b"one\ntwo\none two\n",
    "b.csv": "né,one\n".encode(),
    "sub/c.txt": b"one",
    "p.png": b"\x89\xff",
}
OWN = {
    "/app/notes.md": "one more\n",
    "/app/files2/d.txt": "one\n",
    "/crlf.txt": "x\r\ny\r\n",
    "/.dot": "z z",
}


@pytest.fixture(params=["memory", "disk"])
def make(request, tmp_path_factory):
    """Each test runs on the store of each toolset."""

    def workspace(corpus=CORPUS):
        if request.param == "memory":
            return Workspace({}, corpus)
        return Workspace(DiskStore(tmp_path_factory.mktemp("own"), Limits(), reserved=()), corpus)

    return workspace


def content(workspace, path):
    return workspace.download_files([path])[0].content


def paths(infos):
    return [info["path"] for info in infos or ()]


def hits(result):
    return [(match["path"], match["line"], match["text"]) for match in result.matches or ()]


def test_no_path_leads_to_a_file_of_the_host(make, tmp_path, monkeypatch):
    key = tmp_path / "key.jsonl"
    key.write_text("the key")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    workspace = make()
    spellings = [str(key), f"/{key}", key.name, "~/key.jsonl", f"/app/files/{'../' * 20}{key}"]

    for path in [*spellings, f"../{tmp_path.name}/key.jsonl"]:
        assert "not found" in workspace.read(path).error
        assert "not found" in workspace.edit(path, "the", "a").error
        assert "not found" in workspace.delete(path).error
        assert content(workspace, path) is None
        assert workspace.grep("key", path).matches == []
    assert workspace.ls(str(tmp_path)).error
    assert workspace.glob("**/*.jsonl").matches == []
    assert workspace.glob("../**", "/app/files").error
    assert all(workspace.write(path, "mine").error is None for path in spellings)
    assert (os.listdir(tmp_path), key.read_text()) == (["key.jsonl"], "the key")  # noqa: PTH208


def test_attempts_share_nothing_but_the_corpus(make):
    first, second = make(), make()
    first.write("/app/answer.txt", "first")

    assert content(second, "/app/answer.txt") is None
    assert second.grep("first").matches == []
    assert content(second, "/app/files/a.txt") == CORPUS["a.txt"]


@pytest.mark.parametrize(
    "path", ["/app/files/a.txt", "app/files/a.txt", "//app//files/./a.txt", "/app/x/../files/a.txt"]
)
def test_the_corpus_cannot_be_changed(make, path):
    corpus = dict(CORPUS)
    workspace = make(corpus)

    refusals = [
        workspace.write(path, "x"),
        workspace.write(f"{path}.new", "x"),
        workspace.edit(path, "one two", "x"),
        workspace.upload_files([(path, b"x")])[0],
        *map(workspace.delete, [path, "/app/files", "/app", "/"]),
    ]

    assert all("read-only" in refusal.error for refusal in refusals)
    assert corpus == CORPUS
    assert {p: content(workspace, p) for p in paths(workspace.glob("**").matches)} == {
        f"/app/files/{name}": data for name, data in CORPUS.items()
    }


def test_grep_searches_only_the_named_file_even_over_10_mb_and_without_ripgrep(make, monkeypatch):
    big = b"filler line\n" * 1_000_000 + b"needle\n"
    workspace = make({"big.txt": big, "small.txt": b"needle\n"})
    workspace.upload_files([("/app/big.txt", big)])

    for search_path in (os.environ["PATH"], ""):
        monkeypatch.setenv("PATH", search_path)
        for path in ("/app/files/big.txt", "/app/big.txt"):
            assert hits(workspace.grep("needle", path)) == [(path, 1_000_001, "needle")]
        assert len(workspace.grep("needle").matches) == 3
    assert workspace.read("/app/big.txt", 1_000_000).file_data["content"] == "needle\n"


def test_grep_agrees_with_a_naive_search(make):
    chance = random.Random(7)

    def text(longest):
        return "".join(chance.choices("aab.* é字\n\n\f?", k=chance.randint(0, longest)))

    for _ in range(300):
        files = {name: text(40) for name in ("a.txt", "b/c.txt")}
        workspace = make({name: each.encode() for name, each in files.items()})
        pattern, most = chance.choice([text(3)] * 9 + ["\ud800"]), chance.choice([None, 1, 2, 5])
        expected = [
            (f"/app/files/{name}", number, line)
            for name, each in files.items()
            for number, line in enumerate(each.removesuffix("\n").split("\n") if each else (), 1)
            if pattern in line
        ]

        result = workspace.grep(pattern, "/app/files", max_count=most)

        assert (hits(result), result.truncated) == (expected[:most], len(expected[:most]) < len(expected))


CALLS = [
    *(("ls", path) for path in ("/", "/app", "/app/files/", "/app/files/a.txt", "/app/fil", "/.dot")),
    *(("read", "/app/files/a.txt", *window) for window in ((), (1, 1), (2, 9), (3, 1), (-1, 2), (0, 0))),
    *(("read", path) for path in ("/app/files/p.png", "/app/files", "/app", "/crlf.txt", "/.dot/x")),
    *(("glob", pattern) for pattern in ("*.txt", "/*.txt", "**/*.{csv,md}", "app/files/*", "*", ".*", "")),
    ("glob", "*.txt", "/app/files"),
    ("glob", "../*", "/app"),
    *(("grep", "one", path) for path in (None, "/app/files", "/app/files/sub/", "/app/none")),
    ("grep", "o.e"),
    ("grep", "né", "/app", "*.csv"),
    ("grep", "one", "/app/files", "sub/*"),
    *(("write", path, "new") for path in ("/app/notes.md", "/x/y/z", "/app", "/app/files2", "/.dot/x")),
    *(("edit", "/.dot", *change) for change in (("z", "q"), ("z", "q", True), ("w", "q"), ("", "q"))),
    ("edit", "/crlf.txt", "x\ny", "joined"),
    ("edit", "/none", "a", "b"),
    *(("delete", path) for path in ("/.dot", "/app/files2", "/none", "/app/note")),
]


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_the_tools_behave_as_deepagents_own_disk_backend_does(make, tmp_path, call):
    ours, theirs = make(), FilesystemBackend(tmp_path, virtual_mode=True)
    theirs.upload_files([(f"/app/files/{name}", data) for name, data in CORPUS.items()])

    def outcome(backend):
        backend.upload_files([(path, text.encode()) for path, text in OWN.items()])
        result = getattr(backend, call[0])(*call[1:])
        seen = vars(result) | {"error": bool(result.error)}
        for name in seen.keys() & {"entries", "matches"}:
            seen[name] = sorted(hits(result) if call[0] == "grep" else paths(seen[name]))
        return seen, {path: content(backend, path) for path in [*OWN, "/x/y/z", "/.dot/x"]}

    assert outcome(ours) == outcome(theirs)


def test_an_edit_does_not_corrupt_a_file_that_is_not_text(make):
    workspace = make()
    workspace.upload_files([("/data.bin", b"a\xff")])

    assert "not UTF-8" in workspace.edit("/data.bin", "a", "b").error
    assert content(workspace, "/data.bin") == b"a\xff"


def test_parallel_edits_of_one_file_are_all_kept(make):
    workspace = make()
    workspace.write("/list", "".join(f"<{n}>" for n in range(100)))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: workspace.edit("/list", f"<{n}>", "."), range(100)))

    assert content(workspace, "/list") == b"." * 100


def test_a_search_with_endless_matches_is_cut_short_and_says_so(make):
    result = make({"a.txt": b"a\n" * 300_000}).grep("a", max_count=10**9)

    assert (len(result.matches), result.truncated) == (200_000, True)
