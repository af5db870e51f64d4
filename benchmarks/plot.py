"""The picture on the performance page."""

from matplotlib.figure import Figure


def save_plot(path, comparisons, by_batch) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    bars, growth = figure.subplots(1, 2, width_ratios=[3, 2])
    for row, (_, _, ours, theirs) in enumerate(comparisons):
        bars.barh(row - 0.2, ours.bare, 0.4, color="#1f6fb2", label=None if row else "onecard-env")
        bars.barh(row + 0.2, theirs.bare, 0.4, color="#b0b0b0", label=None if row else "the peer")
        bars.text(ours.bare, row - 0.2, f" {ours.bare / theirs.bare:.3g}×", va="center")
    bars.set_yticks(range(len(comparisons)), [f"{row[0]}\nbeside {row[1]}" for row in comparisons])
    bars.tick_params(axis="y", labelsize=8)
    bars.set(xscale="log", xlabel="steps a second, one core", xlim=(3e3, 2e8))
    bars.invert_yaxis()
    bars.legend(loc="lower right")
    growth.loglog(by_batch.keys(), by_batch.values(), marker="o", color="#1f6fb2")
    growth.set(xlabel="games in a batch", ylabel="nanoseconds a step")
    growth.grid(alpha=0.3, which="both")
    figure.savefig(path, dpi=100)
