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


def command(body, redirection="", keywords="", **options):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    source = f"{PRELUDE}\ndef body():\n{lines}\nsys.exit(run_command('try', body, {keywords}))"
    return python(source, redirection, **options)


@pytest.mark.parametrize("name", COMMANDS)
def test_ctrl_c_during_the_first_imports(name):
    source = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Interrupt:
    def find_spec(self, name, *_):
        if name == "numpy":
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupt())
from {COMMANDS[name].module} import {COMMANDS[name].attr} as main
sys.exit(main())
"""
    assert python(source) == (130, "", f"{name}: interrupted\n")


@pytest.mark.parametrize(
    "body",
    [
        "try: signal.raise_signal(2)\nexcept BaseException: pass\nraise ImportError('failed')",
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(2))()\ntime.sleep(1)\nwhile True: pass",
        # A foreign call that never returns, in a module that has the compiler's name.
        "import os, threading\nthreading.Timer(0.2, os.kill, (os.getpid(), 2)).start()\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [2])\n"
        "exec('pause()', {'__name__': 'llvmlite.ffi', 'pause': ctypes.CDLL(None).pause})",
    ],
    ids=["turned into another error", "lost in a callback", "held up by the compiler"],
)
def test_ctrl_c_in_a_library(body):
    assert command(body) == (130, "", "try: interrupted\n")


def test_closed_streams():
    assert command("print(1)", ">&-") == (1, "", "try: standard output is closed\n")
    assert command("sys.stderr.write('a')\nprint(1)", "2>&- <&-") == (0, "1\n", "")
    assert command("raise ValueError('bad')", "2>&-") == (1, "", "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_full_streams():
    full = f"try: standard output: {os.strerror(28)}\n"
    assert command("print(1)", ">/dev/full") == (1, "", full)
    assert command("print(2, file=sys.stderr)\nprint(1)", "2>/dev/full") == (0, "1\n", "")


def test_output_without_a_reader():
    reader, writer = os.pipe()
    os.close(reader)
    body = "print(1, flush=True)\nprint('went on', file=sys.stderr)"
    assert command(body, stdout=writer) == (0, None, "")
    assert command(body, keywords="outlive_output=True", stdout=writer) == (0, None, "went on\n")
    assert command("while True: print(1, file=sys.stderr)", "2>&1", stdout=writer)[0] == 0
    os.close(writer)


def test_help_in_an_ascii_locale():
    body = "Parser(description='±1 for Zoë').parse_args(['--help'])"
    status, text, _ = command(body, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert status == 0
    assert r"+/-1 for Zo\xeb" in text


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
