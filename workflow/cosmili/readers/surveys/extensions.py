"""The choice among the extensions of a two-point file."""

from typing import Annotated

from pydantic import BeforeValidator

from cosmili.core.sections import Section, as_list


class Extensions(Section):
    """Which parts of a two-point FITS file to read, where it does not tell."""

    data: Annotated[
        list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])
    ] = []
    """The measurements. By default, all those of the `tracers`."""
    nz: str | None = None
    """The sources' n(z). By default, the one that the measurements name."""
    lens_nz: str | None = None
    """The extension with the lenses' n(z)."""
    covariance: str | None = None
    """The covariance. By default, the only one."""
