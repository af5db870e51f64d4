"""The picture on the performance page."""

from matplotlib.figure import Figure


def save_plot(path, comparisons, by_batch) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    bars, growth = figure.subplots(1, 2, width_ratios=[3, 2])
    for row, (_, _, (median, low, high)) in enumerate(comparisons):
        spread = [[max(median - low, 0)], [max(high - median, 0)]]
        bars.barh(row, median - 1, 0.6, left=1, xerr=spread, color="#1f6fb2")
        bars.text(high, row, f"  {median:.3g}×", va="center")
    bars.set_yticks(range(len(comparisons)), [f"{row[0]}\nbeside {row[1]}" for row in comparisons])
    bars.tick_params(axis="y", labelsize=8)
    bars.set(xscale="log", xlabel="times as fast as the peer, on one core", xlim=(1, 1500))
    bars.invert_yaxis()
    growth.loglog(by_batch.keys(), by_batch.values(), marker="o", color="#1f6fb2")
    growth.set(xlabel="games in a batch", ylabel="nanoseconds a step")
    growth.grid(alpha=0.3, which="both")
    figure.savefig(path, dpi=100)
