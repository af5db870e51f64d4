import pytest


@pytest.fixture
def small_runs(tmp_path, monkeypatch):
    """In a scratch folder, and without the picture, which takes longer than a small run does."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("onecard_agents.training._runs.curve.save_picture", lambda *_: None)
