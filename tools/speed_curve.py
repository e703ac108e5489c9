#!/usr/bin/env python3
"""Measures training speed against the memory budget, and draws it beside the planner's forecast.

Options after -- go to every `snugnet plan` and `snugnet bench`. Needs matplotlib.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from snugnet_job import BUILT, MIB, Job

GIB = 2**30


@dataclass(frozen=True)
class Point:
    budget_bytes: int
    device_bytes: int
    slowdown: float
    images_per_second: float


def budgets(floor: int, top: int, count: int) -> list[int]:
    """Spaced quadratically, because the speed changes most near the floor."""
    span = max(top - floor, 0)
    return sorted({floor + span * index**2 // (count - 1) ** 2 for index in range(count)})


def measure(job: Job, budget: int) -> Point:
    plan = job.run("plan", "--memory", str(budget))
    bench = job.run("bench", "--memory", str(budget))
    return Point(budget, bench["device_bytes"], plan["slowdown"], bench["images_per_second"])


def forecast(point: Point, fastest: Point) -> float:
    """The planner forecasts only ratios, so its curve is pinned to the speed measured at the largest budget."""
    return fastest.images_per_second * fastest.slowdown / point.slowdown


def print_table(points: list[Point]) -> None:
    fastest = points[-1]
    print("Budget MiB  Used MiB  Images/s  Forecast  Of fastest")
    for point in points:
        print(
            f"{point.budget_bytes / MIB:10,.0f}{point.device_bytes / MIB:10,.0f}{point.images_per_second:10,.1f}"
            f"{forecast(point, fastest):10,.1f}{point.images_per_second / fastest.images_per_second:12.0%}"
        )


def title(model: Path, plan: dict[str, Any]) -> str:
    return (
        f"{model.stem} at {plan['width']} x {plan['height']}, mini-batch {plan['batch'] // plan['subdivisions']}\n"
        f"{plan['device_name']}, {plan['precision']}"
    )


def draw(points: list[Point], heading: str, out: Path) -> None:
    # The fixed salt keeps the SVG's element ids the same from run to run.
    matplotlib.rcdefaults()
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "snugnet", "font.family": "sans-serif"})
    figure = Figure(figsize=(6.4, 3.8), layout="constrained", facecolor="white")
    axes = figure.subplots()

    gib = [point.budget_bytes / GIB for point in points]
    measured = [point.images_per_second for point in points]
    expected = [forecast(point, points[-1]) for point in points]
    axes.plot(gib, measured, "o-", color="#1f5fa8", markersize=4, label="measured", zorder=3)
    axes.plot(gib, expected, "--", color="#d9822b", label="forecast, scaled to the last point")
    axes.axvline(gib[0], color="#777777", linestyle=":", label=f"floor, {gib[0]:.2f} GiB")

    axes.set_title(heading, loc="left", fontsize=11, parse_math=False)
    axes.set(xlabel="Memory budget (GiB)", ylabel="Images per second")
    axes.set(xlim=(0, 1.05 * gib[-1]), ylim=(0, 1.1 * max(measured + expected)))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(
        usage="%(prog)s MODEL OUT.svg [--snugnet PATH] [--points N] [-- OPTION...]", description=__doc__
    )
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("out", type=Path, metavar="OUT.svg")
    parser.add_argument("--snugnet", default=str(BUILT), metavar="PATH", help="the program (default: build/snugnet)")
    parser.add_argument("--points", type=int, default=10, metavar="N", help="how many budgets (default: 10)")
    cut = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:cut])
    job = Job(arguments.snugnet, arguments.model, words[cut + 1 :])
    if arguments.points < 2:
        parser.error("--points must be 2 or more")
    if arguments.out.suffix.lower() != ".svg" or not arguments.out.parent.is_dir():
        parser.error(f"{arguments.out} must be an .svg file in a folder that exists")
    if any(option.partition("=")[0] == "--memory" for option in job.options):
        parser.error("leave --memory out: this script sets it for each point")

    plan = job.run("plan")
    points = []
    for budget in budgets(plan["floor_bytes"], plan["device_bytes_high"], arguments.points):
        print(f"measuring at {budget / MIB:,.0f} MiB", file=sys.stderr)
        points.append(measure(job, budget))
    print_table(points)
    draw(points, title(job.model, plan), arguments.out)


if __name__ == "__main__":
    main(sys.argv[1:])
