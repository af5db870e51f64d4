"""The benchmark's tasks with a budget and games that a test can afford."""

from onecard_agents.benchmark._tasks import BUDGETS, TASKS

BUDGET = 6400


def shrink_tasks(monkeypatch, budget=BUDGET, games=400):
    monkeypatch.setitem(BUDGETS, "small", budget)
    for name, task in TASKS.items():
        monkeypatch.setitem(TASKS, name, task._replace(games=min(task.games, games)))
