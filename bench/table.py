"""Turns the values of several runs into a row of a Markdown table."""
from collections.abc import Sequence
from statistics import median


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def summary(values: Sequence[float]) -> str:
    """The median, and the range if the runs differ."""
    least, most = number(min(values)), number(max(values))
    return least if least == most else f"{number(median(values))} ({least} to {most})"


def table_row(name: str, ours: Sequence[float], theirs: Sequence[float],
              more_is_better: bool) -> str:
    """The lead is the ratio of the medians. There is none if either is zero."""
    weft, opensm = median(ours), median(theirs)
    over, under = (weft, opensm) if more_is_better else (opensm, weft)
    lead = f"{number(over / under)}x" if over and under else ""
    return f"| {name} | {summary(ours)} | {summary(theirs)} | {lead} |"
