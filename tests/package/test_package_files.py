"""The file and command aids that every command shares."""

import errno

import pytest

from onecard_agents import tuning
from onecard_env._support.commands import run_command
from onecard_env._support.files import check_output, expand, read_text, replacing, write_atomically
from onecard_env._support.text import printable


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "game.json"
    write_atomically(path, "old")

    def interrupted():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "game.json", tmp_path / "latest.json"
    path.touch(0o600)
    link.symlink_to(path)
    write_atomically(link, "né")
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert path.read_bytes() == "né".encode()


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing.game\.json"):
        write_atomically(tmp_path / "missing" / "game.json", "")
    with pytest.raises(OSError, match="not a regular file"):
        write_atomically(tmp_path, "")


@pytest.mark.parametrize("error", [OSError(errno.EFBIG, "File too large"), OSError("too large")])
def test_a_write_that_fails_midway_names_the_file(tmp_path, error):
    with pytest.raises(OSError, match="too large") as caught, replacing(tmp_path / "game.json"):
        raise error
    assert "game.json" in str(caught.value)


def test_an_output_replaces_only_its_own_kind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in {"old.gif": b"GIF89a\xff", "empty.gif": b"", "not.gif": b"{}"}.items():
        (tmp_path / name).write_bytes(content)
    for name in ("old.gif", "empty.gif", "new.gif"):
        assert check_output(name, "a GIF", "GIF8") == tmp_path.resolve() / name
    with pytest.raises(ValueError, match=r"not\.gif: it exists, and is not a GIF"):
        check_output("not.gif", "a GIF", "GIF8")
    with pytest.raises(ValueError, match="also uses it"):
        check_output("old.gif", "a GIF", "GIF8", [tmp_path / "old.gif"])
    with pytest.raises(OSError, match="cannot write missing"):
        check_output("missing/new.gif", "a GIF", "GIF8")


def test_patterns_are_expanded_as_a_shell_would(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.json", "a.json", "[a].json"):
        (tmp_path / name).touch()
    assert expand("?.json") == expand("'?.json'") == ["a.json", "b.json"]
    assert (expand("[a].json"), expand("*.txt")) == (["[a].json"], ["*.txt"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "text").write_text("♠ 2", encoding)
    assert read_text(tmp_path / "text", 100) == "♠ 2"


def test_unreadable_text(tmp_path):
    (tmp_path / "text").write_bytes(b"one\ntw\xf6")
    with pytest.raises(ValueError, match="line 2: not UTF-8"):
        read_text(tmp_path / "text", 7)
    with pytest.raises(ValueError, match="limit of 6 bytes"):
        read_text(tmp_path / "text", 6)


def test_control_characters_are_spelt_out():
    assert printable("né\x1b[2J\n\u202e") == r"né\x1b[2J\n\u202e"


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ValueError("bad\x1b"), 1, r"bad\x1b"),
        (FileNotFoundError(2, "No such file", "a.json"), 1, "a.json: No such file"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_commands_error_takes_one_line(capsys, error, status, message):
    def body():
        raise error

    assert run_command("onecard", body) == status
    assert capsys.readouterr().err == f"onecard: {message}\n"


def test_tuning_does_not_replace_another_file(tmp_path, capsys):
    (tmp_path / "notes.json").write_text("[1]")
    assert tuning.main([str(tmp_path / "notes.json"), "--generations", "1"]) == 1
    assert "is not the heuristic's weights" in capsys.readouterr().err
