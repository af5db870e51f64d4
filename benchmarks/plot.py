"""The picture on the performance page."""

from matplotlib.figure import Figure

_BLUE = "#1f6fb2"


def _draw_ratios(axes, comparisons, left: float) -> None:
    """A bar for each ratio, from `left`, with its spread."""
    for row, (_, _, (median, low, high)) in enumerate(comparisons):
        spread = [[max(median - low, 0)], [max(high - median, 0)]]
        axes.barh(row, median - left, 0.6, left=left, xerr=spread, color=_BLUE)
        axes.text(high, row, f"  {median:.3g}×", va="center", fontsize=9)
    labels = [f"{own}\nbeside {other.removeprefix(own + ' at ')}" for own, other, _ in comparisons]
    axes.set_yticks(range(len(comparisons)), labels, fontsize=8)
    axes.invert_yaxis()


def save_plot(path, comparisons, by_batch) -> None:
    figure = Figure(figsize=(11, 7), layout="constrained")
    axes = figure.subplot_mosaic([["peers", "own"], ["growth", "own"]], height_ratios=[2, 1])
    peers = [row for row in comparisons if row[1].startswith(("RLCard", "OpenSpiel"))]
    _draw_ratios(axes["peers"], peers, 1)
    axes["peers"].set(xscale="log", xlabel="times as fast as the peer", xlim=(1, 1500))
    _draw_ratios(axes["own"], [row for row in comparisons if row not in peers], 0)
    axes["own"].axvline(1, color="grey", linewidth=1, zorder=0)
    axes["own"].set(xlabel="times as fast as our other setting or commit", xmargin=0.2)
    axes["growth"].loglog(by_batch.keys(), by_batch.values(), marker="o", color=_BLUE)
    axes["growth"].set(xlabel="games in a batch", ylabel="nanoseconds a step")
    axes["growth"].grid(alpha=0.3, which="both")
    figure.savefig(path, dpi=100)
