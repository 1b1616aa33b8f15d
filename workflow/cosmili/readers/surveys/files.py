"""Survey files of either format. Their libraries are slow to import, so that waits until needed."""

import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from cosmili.core.errors import InputError
from cosmili.readers.surveys.extensions import Extensions
from cosmili.readers.surveys.survey import USUAL, Statistic, Survey


def is_survey_file(path: Path) -> bool:
    """Whether it is a FITS file, a compressed one by its name, or SACC in HDF5."""
    if not path.is_file():
        return False
    is_compressed = path.name.lower().endswith((".fits.gz", ".sacc.gz"))
    return _starts_with(path, b"SIMPLE  =") or is_compressed or _is_hdf5_sacc(path)


def _starts_with(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _is_hdf5_sacc(path: Path) -> bool:
    if not _starts_with(path, b"\x89HDF"):
        return False
    import h5py

    with suppress(OSError), h5py.File(path) as file:
        return any(name.startswith(("sacc_", "tracer")) for name in file) and "data" in file
    return False


def read_survey(
    path: Path, extensions: Extensions | None = None, wanted: Collection[Statistic] = USUAL
) -> Survey:
    if not is_survey_file(path):
        raise InputError(f"{path} is not a FITS file, or SACC in HDF5. Give a survey's file.")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "File may have been truncated")
            survey = _read(path, extensions or Extensions(), wanted)
    except InputError:
        raise
    except Exception as error:  # neither library has an exception of its own for a malformed file
        raise InputError(
            f"{path} cannot be read as a SACC or two-point file ({type(error).__name__}: "
            f"{' '.join(str(error).split())}). Save or download it again."
        ) from None
    if not survey.entries:
        named = "shear spectra, band powers or ξ±" if wanted == USUAL else ", ".join(wanted)
        raise InputError(
            f"{path} holds no {named}. Give a SACC or two-point file with one of these, or set "
            "`statistic: cosebis` or `tracers` for other measurements."
        )
    return survey


def _read(path: Path, extensions: Extensions, wanted: Collection[Statistic]) -> Survey:
    from astropy.io import fits

    if not (hdf5 := _is_hdf5_sacc(path)):
        with fits.open(path, memmap=False) as hdus:
            if not any("SACCTYPE" in hdu.header for hdu in hdus):
                from cosmili.readers.surveys.twopoint import read_twopoint

                return read_twopoint(hdus, path, extensions, wanted)
    if extensions != Extensions():
        raise InputError(f"{path} is a SACC file. Remove `extensions`, and select with `cuts`.")
    from cosmili.readers.surveys.sacc_files import read_sacc

    return read_sacc(path, wanted, hdf5=hdf5)
