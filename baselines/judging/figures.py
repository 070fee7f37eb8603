"""Plots of ratings and of learning curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure


def ratings_figure(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(7, 1.2 + 0.28 * len(table)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(table))[::-1]
    axes.errorbar(table["elo"], rows, xerr=table["high"] - table["elo"], fmt="o", capsize=3)
    axes.set_yticks(rows, table.index, parse_math=False)
    axes.set_xlabel("Elo, with 95% intervals (scripted is 1200)")
    axes.grid(alpha=0.3)
    return figure


def draw_curves(axes: Any, groups: Mapping[str, Sequence[pd.DataFrame]], x: str, y: str) -> None:
    """Per group, the mean over its runs, in a band from the lowest to the highest, as far as all of them got."""
    lines = []
    for runs in groups.values():
        curves = [run[[x, y]].dropna() for run in runs]
        grid = np.linspace(max(each[x].min() for each in curves), min(each[x].max() for each in curves), 200)
        values = np.array([np.interp(grid, each[x], each[y]) for each in curves])
        lines += axes.plot(grid, values.mean(0), marker="o" if min(map(len, curves)) < 2 else "")
        axes.fill_between(grid, values.min(0), values.max(0), color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    labels = [f"{name} ({len(runs)} seeds)" if len(runs) > 1 else name for name, runs in groups.items()]
    for text in axes.legend(lines, labels).get_texts():
        text.set_parse_math(False)
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    axes.grid(alpha=0.3)
