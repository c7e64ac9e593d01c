"""Files of public repositories, downloaded once at a pinned commit."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pgm_narr.core.errors import DownloadFailed, InputError
from pgm_narr.io.files import PathLike

_GITHUB = "https://raw.githubusercontent.com"


class Source(NamedTuple):
    """A folder of a GitHub repository at one commit."""

    repository: str
    commit: str
    folder: str = ""
    terms: str = ""

    @property
    def web_page(self) -> str:
        return f"https://github.com/{self.repository}/tree/{self.commit}/{self.folder}"

    @property
    def credit(self) -> str:
        return f"{self.terms} From {self.web_page}".strip()


def fetch(
    source: Source,
    files: Mapping[str, str | None],
    subfolder: str,
    folder: PathLike | None = None,
    download: bool = True,
) -> Path:
    """A folder that holds these files, each given with its SHA-256 if that is known.

    The user's `folder`, or this `subfolder` of $PGM_NARR_DATA, stands in for the download.
    """
    return own_copy(source, list(files), subfolder, folder) or downloaded(source, files, subfolder, download)


def own_copy(
    source: Source, files: Sequence[str], subfolder: str, folder: PathLike | None, required: bool = True
) -> Path | None:
    """Where the user keeps these files, if anywhere. A `folder` that lacks them is refused, if they are `required`."""
    if folder is not None:
        places = [Path(folder).expanduser() / inner for inner in ("", subfolder, source.folder)]
        if (found := _holding(files, places)) or not required:
            return found
        raise InputError(f"{folder}: the folder needs {', '.join(files)}, from {source.web_page}")
    if root := os.environ.get("PGM_NARR_DATA"):
        if not Path(root).expanduser().is_dir():
            raise InputError(f"PGM_NARR_DATA is {root}, which is not a folder")
        return _holding(files, [Path(root).expanduser() / subfolder])
    return None


def cache_of(source: Source, name: str) -> Path:
    import pooch

    root = Path(os.environ.get("PGM_NARR_DOWNLOADS") or pooch.os_cache("pgm_narr")).expanduser()
    return root / f"{name}-{source.commit[:12]}"


def downloaded(source: Source, files: Mapping[str, str | None], name: str, download: bool = True) -> Path:
    """The cache's folder for this source. What it lacks, or holds with a wrong checksum, is downloaded."""
    import pooch

    cache = cache_of(source, name)
    host = (os.environ.get("PGM_NARR_MIRROR") or _GITHUB).rstrip("/")
    needed = [
        file
        for file, digest in files.items()
        if not (cache / file).is_file() or digest not in (None, pooch.file_hash(str(cache / file)))
    ]
    advice = f"save {', '.join(needed)} from {source.web_page} in a folder, and use that"
    if needed and not download:
        raise DownloadFailed(f"{name} is not downloaded; allow the download, or {advice}")
    if needed:
        print(source.credit, file=sys.stderr)
    address = "/".join(filter(None, [host, source.repository, source.commit, source.folder]))
    store = pooch.Pooch(cache, address + "/", dict(files))
    for file in needed:
        try:
            store.fetch(file)
        except (OSError, ValueError) as error:  # requests' errors are OSErrors; a wrong checksum is a ValueError
            raise DownloadFailed(f"could not download {file} ({' '.join(str(error).split())}); {advice}") from error
    return cache


def _holding(files: Sequence[str], places: Sequence[Path]) -> Path | None:
    return next((place for place in places if all((place / file).is_file() for file in files)), None)
