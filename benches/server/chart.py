"""The chart on the performance page."""

from pathlib import Path

from matplotlib.figure import Figure

from rig import OURS, THEIRS, median
from speed import KINDS, WORKLOADS, Samples

TITLES = {"add": "BF.MADD", "hits": "BF.MEXISTS, present", "misses": "BF.MEXISTS, absent"}


def draw(results: dict[str, Samples], path: Path) -> None:
    """Time inside the command against the filter's size, for filters reserved at 1%."""
    sized = {
        WORKLOADS[name].items: results[name] for name in results if WORKLOADS[name].rate == 0.01
    }
    figure = Figure(figsize=(9, 3), layout="constrained")
    panels = figure.subplots(1, len(KINDS), sharey=True)
    for panel, kind in zip(panels, KINDS, strict=True):
        for label, name, colour in [(THEIRS, THEIRS, "#888888"), ("batches", OURS, "#c0392b")]:
            points = {
                items: median(costs[label, kind])
                for items, costs in sized.items()
                if (label, kind) in costs
            }
            times = [cost.inside for cost in points.values()]
            panel.plot(list(points), times, marker="o", color=colour, label=name)
        panel.set(title=TITLES[kind], xscale="log", xlabel="Items in the filter")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="ns an item, inside the command", ylim=(0, None))
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110)
