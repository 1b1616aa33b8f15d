"""The LaTeX labels of parameters."""

import re
from collections.abc import Mapping

from cosmili.problem.parameters import Derived
from cosmili.problem.prior_section import PriorSection

GREEK = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "kappa", "lambda"),
    *("mu", "nu", "xi", "rho", "sigma", "tau", "phi", "chi", "psi", "omega"),
    *("Gamma", "Delta", "Theta", "Lambda", "Sigma", "Phi", "Psi", "Omega"),
)


def labels(section: PriorSection, derived: Mapping[str, Derived]) -> dict[str, str]:
    """The LaTeX label, without dollar signs, of every parameter and derived one."""
    found = {}
    for name, parameter in section.parameters.items():
        label = parameter.label or default_label(name)
        for index, column in enumerate(parameter.columns(name), start=1):
            stem = f"{{{label}}}" if "_" in label else label
            found[column] = label if parameter.size is None else f"{stem}_{{{index}}}"
    return found | {name: d.label or default_label(name) for name, d in derived.items()}


def default_label(name: str) -> str:
    r"""Omega_m becomes \Omega_{\mathrm{m}}, and sigma8 \sigma_{8}."""
    parts = re.fullmatch(r"([A-Za-z]+)(?:_([A-Za-z0-9]+)|(\d+))?", name)
    if not parts or (len(parts[1]) > 1 and parts[1] not in GREEK):
        return "\\mathrm{" + name.replace("_", "\\_") + "}"
    stem = f"\\{parts[1]}" if parts[1] in GREEK else parts[1]
    subscript = parts[3] or (parts[2] and f"\\mathrm{{{parts[2]}}}")
    return f"{stem}_{{{subscript}}}" if subscript else stem
