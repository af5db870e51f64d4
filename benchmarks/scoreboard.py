"""Print the scoreboard of docs/benchmark.md from the shipped baselines, and draw their curves.

python -m benchmarks.scoreboard
"""

from pathlib import Path

from onecard_agents.benchmark._file import BASELINES
from onecard_agents.benchmark._tasks import EXPLOITABILITY, TASKS
from onecard_agents.training import compare_runs
from onecard_agents.training._runs.curve import LATE, draw_curves

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "baselines.png"
METHODS = ("default-network", "mlp-ppo", "mlp-mmd", "maskable-ppo-canonical", "maskable-ppo")


def findings_by_task():
    findings = {}
    for task in TASKS:
        folders = [BASELINES / f"{task}-small" / method for method in METHODS]
        if groups := {folder.name: [folder] for folder in folders if folder.exists()}:
            findings[task] = compare_runs(groups)._findings
    return findings


def table(task, found):
    measures = TASKS[task].measures
    means = {(it.group, it.against): (it.win_rate, it.ci95) for it in found.results}
    means |= {(name, EXPLOITABILITY): mean for name, mean in found.exploitability.items()}
    titles = [name if name == EXPLOITABILITY else f"wins against `{name}`" for name in measures]
    rows = [[f"`{task}`", *titles, "CPU seconds"], ["---"] * (len(measures) + 2)]
    for name, runs in found.groups.items():
        figures = [means[name, measure] for measure in measures]
        cells = [f"{mean:.2%} ± {100 * (high - mean):.2f}" for mean, (_, high) in figures]
        seconds = sum(run.cpu_seconds for run in runs) / len(runs)
        rows.append([f"`{name}`", *cells, f"{seconds:.0f}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def scoreboard(findings):
    return "\n\n".join(table(task, found) for task, found in findings.items())


def draw(findings):
    from matplotlib import color_sequences
    from matplotlib.figure import Figure

    colours = color_sequences["tab10"]
    figure = Figure(figsize=(9, 6), dpi=110, layout="constrained")
    for number, (task, found) in enumerate(findings.items(), 1):
        axes = figure.add_subplot(2, 2, number)
        curves = found.curves()
        axes.set_prop_cycle(color=[colours[METHODS.index(name)] for name in curves])
        draw_curves(axes, curves, LATE)
        axes.set_title(task, fontsize=11)
        axes.set_xlabel("decisions")
        is_exact = found.curve_measure() == EXPLOITABILITY
        axes.set_ylabel("exploitability (less is better)" if is_exact else "wins against heuristic")
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(PICTURE)


if __name__ == "__main__":
    findings = findings_by_task()
    print(scoreboard(findings))
    draw(findings)
