"""The checks of `pretraining` that need no job."""

from cosmili.config.analysis import Analysis
from cosmili.core.errors import InputError, naming
from cosmili.core.parts import Layout
from cosmili.problem.simulations import CheapImported, CheapSimulated
from cosmili.problem.suite import Suite
from cosmili.readers.files import awaits_download
from cosmili.simulators.probe import Probe

MIN_ROWS = 100


def check_pretraining(analysis: Analysis) -> None:
    """Checks `pretraining`, as far as is possible before any download."""
    if not (given := analysis.pretraining):
        return
    if not any(method.pretrains for method in analysis.sources):
        raise InputError(
            f"pretraining: none of the methods ({', '.join(analysis.methods)}) uses it. List npe, "
            "nle or nre, or remove it."
        )
    if analysis.diagnostics.folds == 1:
        raise InputError(
            "pretraining: it is corrected by cross-validation, which diagnostics.folds: 1 turns "
            "off. Remove either."
        )
    if not isinstance(given, CheapSimulated):
        return
    with naming("pretraining.without"):
        section = analysis.pretraining_section
        if section.names == section.fixed_names:
            raise InputError("it lists every free parameter, so nothing could be learned.")
    if sum(given.count) < MIN_ROWS:
        raise InputError(f"pretraining.count: at least {MIN_ROWS} are needed.")
    try:
        Probe.whole(given.simulator, section.names).layout()
    except InputError as error:
        hint = " List any that it lacks under pretraining.without." * ("parameter" in str(error))
        raise InputError(f"pretraining.simulator: {error}{hint}") from None


def pretraining_layout(analysis: Analysis) -> Layout | None:
    """The layout of the cheap data, or None if only a download or a trial run can tell it."""
    given = analysis.pretraining
    if not given or awaits_download(analysis):
        return None
    if isinstance(given, CheapImported):
        return cheap_suite(analysis, given).layout
    return Probe.whole(given.simulator, analysis.pretraining_section.names).layout()


def cheap_suite(analysis: Analysis, given: CheapImported) -> Suite:
    with naming("pretraining"):
        suite = Suite(given, analysis.training_prior, analysis.unstored or ())
        if len(suite.rows) < MIN_ROWS:
            raise InputError(
                f"{len(suite.rows)} of {len(suite.theta)} rows lie within the prior, but "
                f"{MIN_ROWS} are needed. Check the prior's ranges and the columns."
            )
    return suite
