"""Options of the supernova simulator."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.core.jax_setup import configure_jax
from cosmili.core.sections import Positive
from cosmili.cosmology.distances import check_expansion_names, expansion_names
from cosmili.readers.arrays import column_name, is_text
from cosmili.readers.files import DataFile, awaits_download, files_in
from cosmili.simulators.base import Simulator
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.supernovae import former
from cosmili.simulators.supernovae.catalogue import Catalogue, read_catalogue
from cosmili.simulators.supernovae.columns import Columns, SupernovaTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LIGHT_CURVE_NUISANCES = {
    "M_B": (-19.05, 0.1),
    "alpha": (0.125, 0.025),
    "beta": (2.6, 0.25),
    "delta_M": (-0.05, 0.05),
}
MODULI_NUISANCES = {"M": (0.0, 0.1)}
# Magnitudes further than this from the moduli of H0 = 70 have a zero point of their own, around
# which M gets a prior too wide to bear on the cosmology.
CALIBRATED_WITHIN, FREE_OFFSET_WIDTH = 0.15, 0.5
# What another cosmology can do to the magnitudes of the nearer supernovae.
COSMOLOGY_ALLOWANCE = 0.3
JLA_CITATION = "Betoule et al. 2014, arXiv:1401.4064"
# The paper to cite for each table that can be downloaded.
CITATIONS = {
    "jla/jla_mub.txt": JLA_CITATION,
    "jla/jla_lcparams.txt": JLA_CITATION,
    "supernovae/Pantheon+SH0ES.dat": "Brout et al., arXiv:2202.04077",
    "supernovae/DES-SN5YR_HD.csv": "DES Collaboration, arXiv:2401.02929",
    "union3/lcparam_full.txt": "Rubin et al., arXiv:2311.12098",
}


class SupernovaeOptions(SimulatorOptions):
    """Type Ia supernovae in a flat universe with w0-wa dark energy."""

    name: Literal["supernovae"]
    light_curves: DataFile | None = None
    """A table with the columns of JLA's, which is the default."""
    moduli: DataFile | None = None
    """Instead, a table of redshifts and distance moduli or standardised magnitudes."""
    columns: Columns = Columns()
    min_redshift: Positive | None = None
    """Only supernovae beyond it are kept, in the table, the covariance and the observations."""
    covariance: DataFile | None = None
    """That of the noise. By default it is diagonal, from the table's errors."""
    add_errors: bool | None = None
    """true if `covariance` holds only the systematic errors, so the table's must be added."""
    nuisances: dict[str, tuple[float, Positive]] = {}
    """[mean, standard deviation] of each that is drawn in every simulation. One that is listed
    under `parameters` is inferred instead."""

    @model_validator(mode="before")
    @classmethod
    def _jla_by_default(cls, given: Any) -> Any:
        if isinstance(given, dict) and not (given.get("light_curves") or given.get("moduli")):
            return given | {"light_curves": {"download": "jla/jla_lcparams.txt"}}
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.moduli and self.light_curves:
            raise InputError("give `light_curves` or `moduli`, not both.")
        known = MODULI_NUISANCES if self.moduli else LIGHT_CURVE_NUISANCES
        for name in self.nuisances:
            if name not in known:
                raise InputError(f"nuisances: there is no '{name}'. {suggestion(name, known)}")
        return self

    @property
    def description(self) -> str:
        return "the magnitudes of type Ia supernovae in a flat universe"

    @property
    def citations(self) -> tuple[str, ...]:
        # Any light curves are standardised as JLA's are, but moduli may be anyone's.
        work = CITATIONS.get(self.moduli.download or "") if self.moduli else JLA_CITATION
        return (work,) if work else ()

    @property
    def nuisance_priors(self) -> dict[str, tuple[float, float]]:
        return self._usual_nuisances | self._own_zero_point() | self.nuisances

    def catalogue(self) -> Catalogue:
        for file in files_in(self):
            file.verified()
        return read_catalogue(
            self._table,
            self.columns,
            self.covariance,
            light_curves=self.moduli is None,
            min_redshift=self.min_redshift or 0,
            add_errors=self.add_errors,
        )

    def takes(self, names: Sequence[str]) -> list[str]:
        return [n for n in names if n in self._usual_nuisances or n in expansion_names(names)]

    def check(self, names: Sequence[str]) -> tuple[int, ...] | None:
        check_expansion_names(names, list(self._usual_nuisances), "supernovae have none")
        return None if awaits_download(self) else self.catalogue().z.shape

    def check_observation(self, x: Array, names: Sequence[str]) -> None:
        name = "M" if self.moduli else "M_B"
        if name in names:
            return
        catalogue, (mean, width) = self.catalogue(), self.nuisance_priors[name]
        offset, error = catalogue.zero_point(x)
        if abs(offset - mean) > COSMOLOGY_ALLOWANCE + 3 * np.hypot(width, error):
            raise InputError(
                f"these values need {name} = {offset:.2f}, but its prior is {mean:g} ± {width:g}. "
                "Check that they are the magnitudes, or set "
                f"`simulator.nuisances: {{{name}: [{offset:.1f}, {FREE_OFFSET_WIDTH}]}}`."
            )

    def readings(self) -> Iterator[tuple[DataFile, str]]:
        catalogue = self.catalogue()
        offset = ""
        if self.moduli:
            offset = "; M is {:g} ± {:g} unless inferred".format(*self.nuisance_priors["M"])
        yield self._table, catalogue.description + offset
        if self.covariance:
            added = ", to which the table's errors are added" * bool(self.add_errors)
            yield self.covariance, f"the covariance of {len(catalogue.z):,} supernovae{added}"

    def revised_files(self, names: Sequence[str]) -> Iterator[str]:
        if self._table.download:  # those that the release knew are read as they were
            return
        catalogue, table = self.catalogue(), self._open(self._table.path).table
        z = former.redshifts(table)
        same = np.array_equal(z, catalogue.z) and np.array_equal(z, catalogue.heliocentric)
        moved = self._own_zero_point() and "M" not in [*names, *self.nuisances]
        if moved or table.new_header or table.new_cells or not same:
            yield "moduli" if self.moduli else "light_curves"

    def build(self, names: Sequence[str]) -> Simulator:
        configure_jax()
        from cosmili.simulators.supernovae.model import supernova_simulator

        return supernova_simulator(self.catalogue(), self.nuisance_priors, names)

    def noise_covariance(self) -> Array:
        return self.catalogue().covariance

    def read_observation(self, path: Path) -> Array | None:
        if not is_text(path) or (found := self._open(path)).magnitude is None:
            return None
        self.catalogue().check_order(found)
        return self.cut(found.table.column(found.magnitude))

    def describe_observation(self, path: Path) -> str:
        found = self._open(path)
        assert found.magnitude is not None
        return f"{column_name(found.table, found.magnitude)}, {len(self.catalogue().z):,} rows"

    def formerly_observed(self, path: Path) -> Array | None:
        return former.magnitudes(self._open(path).table) if is_text(path) else None

    def cut(self, values: Array) -> Array:
        kept = self.catalogue().kept
        return values[kept] if values.shape == kept.shape else values

    def predictions_figure(
        self, x: Array, bands: Mapping[str, Array], colour: Mapping[str, str]
    ) -> "Figure | None":
        from cosmili.plotting.predictions import Comparison
        from cosmili.simulators.supernovae.figure import hubble_diagram

        means = {name: mean for name, (mean, _) in self.nuisance_priors.items()}
        return hubble_diagram(self.catalogue(), means, Comparison(x, bands, colour))

    @property
    def _table(self) -> DataFile:
        table = self.moduli or self.light_curves
        assert table
        return table

    @property
    def _usual_nuisances(self) -> dict[str, tuple[float, float]]:
        return MODULI_NUISANCES if self.moduli else LIGHT_CURVE_NUISANCES

    def _open(self, path: Path) -> SupernovaTable:
        """Reads the simulator's own table, or an observation like it, by the keys in `columns`."""
        own = path.resolve() == self._table.path.resolve()
        return SupernovaTable(path, self.columns, light_curves=self.moduli is None, own=own)

    def _own_zero_point(self) -> dict[str, tuple[float, float]]:
        if not self.moduli or (catalogue := self.catalogue()).magnitudes is None:
            return {}
        offset, _ = catalogue.zero_point(catalogue.magnitudes)
        if abs(offset) <= CALIBRATED_WITHIN:
            return {}
        return {"M": (round(offset, 1), FREE_OFFSET_WIDTH)}
