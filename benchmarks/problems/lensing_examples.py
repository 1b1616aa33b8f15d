"""The simulator and prior of a shipped analysis, with its files but without CAMB."""

from pathlib import Path

from cosmili.config.reading import parse_analysis, read_yaml
from cosmili.readers.downloads import find_download
from cosmili.readers.files import files_in

CONFIG = Path(__file__).parents[2] / "config"


def example(name):
    settings = read_yaml(CONFIG / f"{name}.yaml")
    settings["simulator"] |= {"power": None, "parameters": None, "omega_nu": 0.00064}
    for needs_camb in ("A_bary", "A_s", "omega_nu"):
        settings["parameters"].pop(needs_camb, None)
    analysis = parse_analysis(settings, CONFIG)
    for file in files_in(analysis):
        if file.pending:
            find_download(file.download).fetch(file.path)
    return analysis.simulator, analysis.build()
