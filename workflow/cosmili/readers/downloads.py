"""Public survey files, fetched from pinned addresses and checked by SHA-256."""

import csv
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from cosmili.core.errors import InputError
from cosmili.storage.atomic import published

DOWNLOAD_FOLDER = Path("resources")


@dataclass(frozen=True)
class Download:
    name: str
    sha256: str
    url: str

    def fetch(self, target: Path) -> None:
        """Downloads it, unless it can be copied from COSMILI_DATA: nodes often have no internet."""
        import pooch

        folder = os.environ.get("COSMILI_DATA")
        with published(target) as draft:
            if folder and (source := Path(folder, self.name)).is_file():
                if pooch.file_hash(source) != self.sha256:
                    raise InputError(f"{source} is not the published file. Replace it: {self.url}")
                shutil.copyfile(source, draft)
                return
            try:
                pooch.retrieve(self.url, self.sha256, draft.name, draft.parent)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"{self.url} could not be downloaded ({type(error).__name__}). Fetch it "
                    f"elsewhere, save it as FOLDER/{self.name}, and set COSMILI_DATA=FOLDER."
                ) from None


def find_download(name: str) -> Download:
    lines = Path(__file__).with_suffix(".tsv").read_text().splitlines()
    known = {row["name"]: Download(**row) for row in csv.DictReader(lines, delimiter="\t")}
    if name not in known:
        raise InputError(f"unknown download '{name}'. Choose from {', '.join(known)}.")
    return known[name]
