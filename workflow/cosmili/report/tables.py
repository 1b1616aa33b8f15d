"""Constraints as text, CSV and LaTeX."""

import csv
import io
import math
from collections.abc import Mapping
from typing import Any

MIN_EFFECTIVE_SAMPLES = 50
LEAST_GAIN = 0.02  # nats
Observations = Mapping[str, Mapping[str, Any]]  # summary.json's "observations"


def presentable(result: Mapping[str, Any]) -> bool:
    """A handful of effective samples is no result, and is neither quoted nor drawn."""
    return result["diagnostics"]["sampler"]["ess"] >= MIN_EFFECTIVE_SAMPLES


def plus_minus(mean: float, sd: float, latex: bool = False) -> str:
    """Two significant digits of the standard deviation, and the mean to match."""
    if not sd > 1e-12 * abs(mean):
        return f"{mean:.6g}"
    magnitude = math.floor(math.log10(max(abs(mean), sd)))
    power = 0 if -3 <= magnitude <= 4 and sd < 100 else magnitude
    decimals = max(1 - math.floor(math.log10(float(f"{sd / 10**power:.2g}"))), 0)
    sign = r"\pm" if latex else "±"
    text = f"{mean / 10**power:.{decimals}f} {sign} {sd / 10**power:.{decimals}f}"
    if not power:
        return text
    return rf"({text}) \times 10^{{{power}}}" if latex else f"({text})e{power}"


def cell(result: Mapping[str, Any], name: str, latex: bool = False) -> str:
    constraint = result["constraints"][name]
    return plus_minus(constraint["mean"], constraint["sd"], latex) if presentable(result) else "-"


def merit(result: Mapping[str, Any]) -> str:
    value = result["figure_of_merit"]["value"]
    if value is None or not presentable(result):
        return "-"
    return f"{float(f'{value:.3g}'):,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"


def merit_title(results: Mapping[str, Any]) -> str | None:
    found = next(iter(results.values())).get("figure_of_merit")
    return found and f"figure of merit in {' and '.join(found['parameters'])}"


def parameter_names(results: Mapping[str, Any]) -> list[str]:
    return list(next(iter(results.values()))["constraints"])


def csv_table(observations: Observations) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    intervals = ["low_68", "high_68", "low_95", "high_95"]
    writer.writerow(
        [
            "observation",
            "method",
            "verdict",
            "parameter",
            "mean",
            "sd",
            "median",
            *intervals,
            "truth",
        ]
    )
    for observation, results in observations.items():
        for method, result in results.items():
            for name, c in result["constraints"].items():
                numbers = [c["mean"], c["sd"], c["median"], *c["interval_68"], *c["interval_95"]]
                shown = numbers if presentable(result) else [None] * len(numbers)
                writer.writerow(
                    [observation, method, result["verdict"], name, *shown, c.get("truth")]
                )
    return text.getvalue()


def latex_table(observations: Observations, label: Mapping[str, str]) -> str:
    lines = []
    for observation, results in observations.items():
        rows = [[title.replace("_", r"\_") for title in (observation, *results)]]
        for name in parameter_names(results):
            rows.append(
                [
                    f"${text}$"
                    for text in (label[name], *(cell(r, name, True) for r in results.values()))
                ]
            )
        rows.append(["verdict", *(result["verdict"] for result in results.values())])
        head, *body, verdicts = (" & ".join(row) + r" \\" for row in rows)
        begin = rf"\begin{{tabular}}{{l{'c' * len(results)}}}"
        lines += [
            begin,
            r"\hline",
            head,
            r"\hline",
            *body,
            r"\hline",
            verdicts,
            r"\hline",
            r"\end{tabular}",
            "",
        ]
    return "\n".join(lines)


def by_reason(results: Mapping[str, Any], first_only: bool = False) -> dict[str, list[str]]:
    """Each reason once, with the methods that it is given for, those that fail first."""
    found: dict[str, list[str]] = {}
    for method in sorted(results, key=lambda method: results[method]["verdict"] != "fail"):
        for reason in results[method]["reasons"][: 1 if first_only else None]:
            found.setdefault(reason, []).append(method)
    return found


def departure(results: Mapping[str, Any]) -> str | None:
    """How an imported suite differs from the prior, if any method had to learn its design."""
    tests = (r["diagnostics"].get(key, {}) for r in results.values() for key in ("suite", "design"))
    return next((test["departure"] for test in tests if "departure" in test), None)


def if_doubled(curve: Mapping[str, Any]) -> str:
    """What a learning curve says of twice the simulations."""
    gain, error = curve["gain_if_doubled"], curve["gain_error"]
    if gain is None or error is None:
        return "The learning curve does not show what twice the simulations would gain."
    if gain < max(error, LEAST_GAIN):
        most = max(max(gain, 0) + 2 * error, LEAST_GAIN)
        return f"Twice the simulations would gain nothing measurable: under {most:.2g} nats."
    narrower = f"error bars about {max(curve['narrowing_if_doubled'], 0.01):.0%} narrower"
    digits = 1 if gain >= 0.095 else 2
    return f"Twice the simulations would gain about {gain:.{digits}f} nats: {narrower}."


def terminal_table(summary: Mapping[str, Any], limit: int = 5) -> str:
    """The constraints of the first few observations, and the reasons of every chain that failed."""
    observations, simulations, lines = summary["observations"], summary["simulations"], []
    for position, (observation, results) in enumerate(observations.items()):
        if position < limit:
            rows = [[observation, *results], ["verdict", *(r["verdict"] for r in results.values())]]
            rows += [
                [name, *(cell(r, name) for r in results.values())]
                for name in parameter_names(results)
            ]
            if merit_title(results) and any("data" in r for r in results.values()):
                rows.append(["figure of merit", *map(merit, results.values())])
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines += ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
        for reason, methods in by_reason(results, first_only=True).items():
            if (verdict := results[methods[0]]["verdict"]) == "fail" or position < limit:
                lines.append(f"{verdict.upper()} {observation}/{', '.join(methods)}: {reason}")
    if failed := simulations.get("failed"):
        commonest = next(iter(simulations["commonest_errors"]))
        lines += [
            "",
            f"{failed:,} of {simulations['count']:,} simulations failed. Most often: {commonest}",
        ]
    return "\n".join(lines)
