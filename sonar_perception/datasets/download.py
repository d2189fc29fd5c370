"""Fetching the public sets."""

import urllib.request
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.files import staged

ADDRESSES = {
    "marine-debris": "https://github.com/mvaldenegro/marine-debris-fls-datasets/archive/HEAD.zip",
    "nksid": "https://github.com/Jorwnpay/NK-Sonar-Image-Dataset/archive/HEAD.zip",
}
TRANSFER_ERRORS = (OSError, ValueError, HTTPException, zipfile.BadZipFile, zlib.error)
TIMEOUT_SECONDS = 60
MAX_UNPACKED_BYTES = 32 << 30


def download(address: str, target: Path) -> None:
    """Fetch and unpack a zip file. `target` appears only once all of it is there."""
    with blamed_on(f"cannot download {address}", *TRANSFER_ERRORS), staged(target) as draft:
        archive_path = draft.with_name(f"{draft.name}.zip")
        _fetch(address, archive_path)
        _unpack(archive_path, draft)
        for inner in sorted(draft.rglob("*.zip")):  # NKSID has one for each class.
            with zipfile.ZipFile(inner) as archive:
                has_folder = any(name.startswith(f"{inner.stem}/") for name in archive.namelist())
            _unpack(inner, inner.parent if has_folder else inner.with_suffix(""))


def _unpack(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise SonarError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB")
        archive.extractall(folder)  # zipfile keeps every member under the folder.
    path.unlink()


def _fetch(address: str, path: Path) -> None:
    progress = Progress(
        *Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)
    )
    with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as reply, progress:
        size = int(reply.headers.get("Content-Length", 0)) or None
        task = progress.add_task(path.stem, total=size)
        with path.open("wb") as file:
            while block := reply.read(1 << 18):
                progress.advance(task, file.write(block))
    if size and path.stat().st_size != size:
        raise SonarError(f"the transfer broke off after {path.stat().st_size} of {size} bytes")
