"""Commands as processes: Ctrl-C at awkward moments, and streams that fail."""

import importlib.metadata
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import onecard_env

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses signals and a shell")

# `_support` alone, without the slow imports of the package around it.
PRELUDE = f"""
import ctypes, signal, sys, time, types
sys.modules["onecard_env"] = types.ModuleType("onecard_env")
sys.modules["onecard_env"].__path__ = [{str(Path(onecard_env.__file__).parent)!r}]
from onecard_env._support.commands import Parser, run_command
signal.signal(signal.SIGINT, signal.default_int_handler)
"""
COMMANDS = {
    point.name: point
    for point in importlib.metadata.distribution("onecard-env").entry_points
    if point.group == "console_scripts"
}


def python(source, redirection="", **options):
    done = subprocess.run(
        ["sh", "-c", f'exec "$0" -c "$1" {redirection}', sys.executable, source],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options,
        text=True,
    )
    return done.returncode, done.stdout, done.stderr


def command(body, redirection="", **options):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    source = f"{PRELUDE}\ndef body():\n{lines}\nsys.exit(run_command('try', body))"
    return python(source, redirection, **options)


@pytest.mark.parametrize("name", COMMANDS)
def test_ctrl_c_during_the_first_imports(name):
    source = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv = ["bin/{name}"]
class Interrupt:
    def find_spec(self, name, *_):
        if name == "numpy":
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupt())
from {COMMANDS[name].module} import {COMMANDS[name].attr} as main
sys.exit(main())
"""
    assert python(source) == (130, "", "")


@pytest.mark.parametrize(
    "body",
    [
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(2))()\nwhile True: time.sleep(0.01)",
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(2))()\nraise RuntimeError('no code')",
        "signal.raise_signal(signal.SIGTERM)",
        "signal.raise_signal(2)",
    ],
    ids=["lost in a callback", "turned into another error", "SIGTERM", "plain"],
)
def test_an_interruption_takes_one_line(body):
    assert command(body) == (130, "", "try: interrupted\n")


def test_closed_streams():
    assert command("print(1)", ">&-") == (1, "", "try: standard output is closed\n")
    assert command("sys.stderr.write('a')\nprint(1)", "2>&- <&-") == (0, "1\n", "")
    assert command("raise ValueError('bad')", "2>&-") == (1, "", "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_full_streams():
    full = f"try: [Errno 28] {os.strerror(28)}\n"
    assert command("print(1)", ">/dev/full") == (1, "", full)
    assert command("raise ValueError('bad')", "2>/dev/full") == (1, "", "")


def test_output_without_a_reader():
    reader, writer = os.pipe()
    os.close(reader)
    body = "print(1, flush=True)\nprint('went on', file=sys.stderr)"
    assert command(body, stdout=writer) == (0, None, "")
    assert command("raise BrokenPipeError(32, 'of a worker')")[0] == 1
    assert command("while True: print(1, file=sys.stderr)", "2>&1", stdout=writer)[0] == 0
    os.close(writer)


def test_help_in_an_ascii_locale():
    body = "Parser(description='for Zoë').parse_args(['--help'])"
    status, text, _ = command(body, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert status == 0
    assert r"for Zo\xeb" in text


def test_a_background_job_goes_on_ignoring_ctrl_c():
    ignoring = PRELUDE.replace("signal.default_int_handler", "signal.SIG_IGN")
    body = f"lambda: signal.raise_signal({int(signal.SIGINT)})"
    assert python(f"{ignoring}\nsys.exit(run_command('try', {body}))") == (0, "", "")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_commands_help_in_ascii(name, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", screen)
    monkeypatch.setattr(sys, "argv", [name, "--help"])
    with pytest.raises(SystemExit, match="0"):
        COMMANDS[name].load()()
    assert screen.buffer.getvalue().startswith(f"usage: {name}".encode())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_tells_its_version(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        COMMANDS[name].load()(["--version"])
    version = importlib.metadata.version("onecard-env")
    assert capsys.readouterr().out == f"onecard-env {version}\n"


@pytest.mark.parametrize("name", ["onecard", "unolang"])
def test_help_does_not_wait_for_numba(name):
    source = f"import sys, {COMMANDS[name].module}; sys.exit('numba' in sys.modules)"
    assert python(source) == (0, "", "")
