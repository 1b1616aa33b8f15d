"""`cosmili compare`: one triangle, one table, and the tension or Bayes factor of each pair."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cosmili.comparison import findings
from cosmili.comparison.entries import distinct, open_entry
from cosmili.core.errors import InputError
from cosmili.core.sections import as_words
from cosmili.pipeline.stages.plot import draw_figures
from cosmili.readers.chains import ChainSettings
from cosmili.report import tables
from cosmili.report.style import drawable
from cosmili.report.triangle import comparison_figure
from cosmili.storage.atomic import write_json

MOST_COMPARED = 12


def compare_results(
    given: Sequence[str],
    parameters: Sequence[str],
    rename: Sequence[str],
    burn_in: float,
    output: Path,
) -> Iterator[str]:
    if len(given) > MOST_COMPARED:
        raise InputError(f"give at most {MOST_COMPARED} results folders or chains.")
    if bad := [pair for pair in as_words(list(rename)) if pair.count("=") != 1]:
        raise InputError(f"--rename takes THEIRS=OURS, not '{bad[0]}'.")
    if not 0 <= burn_in < 1:
        raise InputError("--burn-in takes a share from 0 to below 1.")
    is_empty = not output.exists() or (output.is_dir() and not any(output.iterdir()))
    if not (is_empty or (output / "comparison.json").exists()):
        raise InputError(f"{output} holds other files. Name another folder with --output.")
    pairs = dict(pair.split("=") for pair in as_words(list(rename)))
    settings = ChainSettings(rename=pairs, burn_in=burn_in)
    entries = distinct([open_entry(each, settings) for each in given])
    names = findings.choose_parameters(entries, as_words(list(parameters)))
    found, labels = findings.compare(entries, names), findings.labels_of(entries, names)
    table = {"comparison": found["chains"]}
    yield tables.terminal_table({"observations": table, "simulations": {}}).strip()
    for entry in entries:
        if lacking := [name for name in names if name not in entry.draws.values]:
            yield f"{entry.title} lacks {', '.join(lacking)}."
    yield from ("\n" + findings.pair_in_words(pair) for pair in found["pairs"])
    write_json(output / "comparison.json", found)
    (output / "constraints.csv").write_text(tables.csv_table(table), encoding="utf-8")
    latex = tables.latex_table({"parameter": found["chains"]}, drawable(labels))
    (output / "constraints.tex").write_text(latex, encoding="utf-8")
    chains = {entry.title: entry.draws for entry in entries}
    with TemporaryDirectory(dir=output) as scratch:
        figures = {"triangle": partial(comparison_figure, chains, names, labels)}
        draw_figures(Path(scratch, "drawn"), figures=figures, for_papers=["triangle"])
        for path in Path(scratch, "drawn").iterdir():
            path.replace(output / path.name)
    yield f"\nSee {output}/ for the triangle and the tables."
