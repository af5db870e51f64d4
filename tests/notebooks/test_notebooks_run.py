"""The notebooks run, use only public names, and are stored with their outputs."""

import ast
import importlib
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
assert NOTEBOOKS
pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def pictures(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    return sum("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.slow
def test_it_runs_and_draws_the_stored_number_of_pictures(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(path, as_version=4)
    stored = pictures(notebook)
    for cell in code_cells(notebook):  # a tenth of the games and steps runs the same code
        cell.source = re.sub(r"\b\d+(_\d{3})+\b", lambda n: str(int(n[0]) // 10), cell.source)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert pictures(notebook) == stored > 0


def test_it_is_stored_small_and_from_one_clean_run(path):
    cells = code_cells(nbformat.read(path, as_version=4))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error"
        text = output.get("text") or output.get("data", {}).get("text/plain", "")
        assert not re.search(r"Warning|(?<![\w.])/\w+/\w|[A-Z]:\\", text)
        assert "compiling for this machine" not in text, "execute the notebook once more"
    assert path.stat().st_size < 400_000


def test_it_uses_only_public_names(path):
    source = "\n".join(cell.source for cell in code_cells(nbformat.read(path, as_version=4)))
    assert not re.search(r"\._(?!_init__)", source)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("onecard_"):
            module = importlib.import_module(node.module)
            for name in (alias.name for alias in node.names):
                is_public_module = hasattr(getattr(module, name), "__all__")
                assert name in module.__all__ or is_public_module, name
