"""Compiled code is kept between runs, and never outlives its source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import onecard_env

CALLEE = """
from onecard_env._kernel.compiler import inline
@inline
def number():
    return {}
"""
CALLER = """
from onecard_env._kernel.bits import nth_bit
from onecard_env._kernel.compiler import kernel
from .callee import number
@kernel
def answer():
    return nth_bit(-1, number())
print(answer())
"""


def test_editing_a_callee_in_another_file_recompiles_its_callers(tmp_path):
    source = Path(onecard_env.__file__).parent
    shutil.copytree(source, tmp_path / "onecard_env", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "bots").mkdir()
    for name, text in {"__init__": "", "callee": CALLEE.format(1), "caller": CALLER}.items():
        (tmp_path / "bots" / f"{name}.py").write_text(text)

    def run():
        command = [sys.executable, "-B", "-c", "import bots.caller"]
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        return done.stdout.strip(), done.stderr.count("compiling")

    assert [run(), run()] == [("1", 1), ("1", 0)]
    (tmp_path / "bots" / "callee.py").write_text(CALLEE.format(2))
    assert run() == ("2", 1)
    bits = tmp_path / "onecard_env" / "_kernel" / "bits.py"
    bits.write_text(bits.read_text().replace("return lowest_bit(bits)", "return 40"))
    assert run() == ("40", 1)
