"""Constraints as text, CSV and LaTeX."""

import csv
import io
import math
from collections.abc import Mapping
from typing import Any

MIN_EFFECTIVE_SAMPLES = 50
ASYMMETRY = 1.25  # two errors are quoted if one is so many times the other
LEAST_GAIN = 0.02  # nats
CSV_NUMBERS = (
    *("mean", "sd", "median", "low_68", "high_68", "low_95", "high_95", "truth", "mode"),
    *("hpd_low_68", "hpd_high_68", "hpd_low_95", "hpd_high_95", "lower_95", "upper_95", "best_fit"),
)
LATEX_ESCAPES = {each: "\\" + each for each in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " "},
}
Observations = Mapping[str, Mapping[str, Any]]  # summary.json's "observations"


def presentable(result: Mapping[str, Any]) -> bool:
    """A handful of effective samples is no result, and is neither quoted nor drawn."""
    return result["diagnostics"]["sampler"]["ess"] >= MIN_EFFECTIVE_SAMPLES


def plus_minus(mean: float, sd: float, latex: bool = False, below: float | None = None) -> str:
    """Two significant digits of the error, and the mean to match. With `below`, `sd` is above."""
    least = min(sd, below or sd)
    if not least > 1e-12 * abs(mean):
        return f"{mean:.6g}"
    magnitude = math.floor(math.log10(max(abs(mean), sd)))
    power = 0 if -3 <= magnitude <= 4 and least < 100 else magnitude
    decimals = max(1 - math.floor(math.log10(float(f"{least / 10**power:.2g}"))), 0)
    centre, up, down = (f"{each / 10**power:z.{decimals}f}" for each in (mean, sd, below or sd))
    if up == down:
        text = rf"{centre} \pm {up}" if latex else f"{centre} ± {up}"
    else:
        text = f"{centre}^{{+{up}}}_{{-{down}}}" if latex else f"{centre} +{up} −{down}"
    if not power:
        return text
    return rf"({text}) \times 10^{{{power}}}" if latex else f"({text})e{power}"


def rounded(value: float, latex: bool = False, digits: int = 3) -> str:
    number, _, power = f"{value:#.{digits}g}".partition("e")
    if not power:
        return number.rstrip(".")
    return rf"{number} \times 10^{{{int(power)}}}" if latex else f"{number}e{int(power)}"


def cell(result: Mapping[str, Any], name: str, latex: bool = False) -> str:
    """A limit at a physical bound, or else the mean with its 68% errors."""
    if not (presentable(result) and (found := result["constraints"].get(name))):
        return "-"
    if "mean" not in found:  # it is blind
        return (r"\pm " if latex else "± ") + rounded(found["sd"], latex, 2)
    if found.get("at_physical_bound"):
        sign, limit = ("<", found["upper_95"]) if "upper_95" in found else (">", found["lower_95"])
        digits = 3 + max(math.floor(math.log10(abs(limit) / found["sd"] / 5 + 1e-30)), 0)
        return f"{sign} {rounded(limit, latex, digits)}" + (r"\ (95\%)" if latex else " (95%)")
    mean, (low, high) = found["mean"], found.get("hpd_68", (0, 0))
    errors = sorted([high - mean, mean - low])
    # The shortest interval of a flat posterior leans to one side by chance.
    if not found.get("flat") and errors[0] > 0 and errors[1] > ASYMMETRY * errors[0]:
        return plus_minus(mean, high - mean, latex, below=mean - low)
    return plus_minus(mean, found["sd"], latex)


def merit(result: Mapping[str, Any]) -> str:
    value = result["figure_of_merit"]["value"]
    if value is None or not presentable(result):
        return "-"
    return f"{float(f'{value:.3g}'):,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"


def best_chi_square(result: Mapping[str, Any]) -> str:
    best = result.get("best_fit", {})
    return f"{best['chi_square']:.1f} for {best['values']:,}" if "chi_square" in best else "-"


def merit_title(results: Mapping[str, Any]) -> str | None:
    found = next(iter(results.values())).get("figure_of_merit")
    return found and f"figure of merit in {' and '.join(found['parameters'])}"


def parameter_names(results: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys(name for each in results.values() for name in each["constraints"]))


def csv_table(observations: Observations) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["observation", "method", "verdict", "parameter", *CSV_NUMBERS])
    for observation, results in observations.items():
        for method, result in results.items():
            best = result.get("best_fit", {}).get("parameters", {})
            for name, found in result["constraints"].items():
                numbers = dict(found) | {"best_fit": best.get(name)}
                for key, ends in found.items():
                    if isinstance(ends, list):
                        stem, level = key.removeprefix("interval_").rpartition("_")[::2]
                        for side, end in zip(("low", "high"), ends, strict=True):
                            numbers[f"{stem}_{side}_{level}".lstrip("_")] = end
                shown = numbers if presentable(result) else {"truth": found.get("truth")}
                titles = [_as_text(each) for each in (observation, method, result["verdict"], name)]
                writer.writerow([*titles, *map(shown.get, CSV_NUMBERS)])
    return text.getvalue()


def _as_text(title: str) -> str:
    """A spreadsheet would take some for formulae."""
    return f"'{title}" if title.lstrip().startswith(("=", "+", "-", "@")) else title


def latex_text(text: str) -> str:
    return "".join(LATEX_ESCAPES.get(each, each) for each in text)


def latex_table(observations: Observations, label: Mapping[str, str]) -> str:
    lines = []
    for observation, results in observations.items():
        rows = [[latex_text(title) for title in (observation, *results)]]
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


def rank(result: Mapping[str, Any]) -> tuple[bool, ...]:
    """Lowest for the chain to quote: one that is sound, sees all the data, and is not learned."""
    checked = "reference" in result["diagnostics"].get("agreement", {})
    return result["verdict"] == "fail", "data" in result, checked, result["verdict"] == "warn"


def to_quote(results: Mapping[str, Any]) -> str | None:
    """None if no chain is fit to publish."""
    sound = [m for m, each in results.items() if each["verdict"] != "fail" and presentable(each)]
    return min(sound, key=lambda method: rank(results[method]), default=None)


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
            if any("chi_square" in r.get("best_fit", {}) for r in results.values()):
                rows.append(["best χ²", *map(best_chi_square, results.values())])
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
