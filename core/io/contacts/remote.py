"""A .hic file at a URL, through hic-straw."""

import http.client
import importlib.util
import urllib.request
from urllib.parse import urlsplit

from cislink.core.errors import InputError
from cislink.core.io.contacts.binary import HIC_MAGIC, BinaryFile

_GREETING_SECONDS = 30
_READ_SECONDS = 1_800
_USUAL_NORMALIZATIONS = ["SCALE", "KR", "VC", "VC_SQRT", "GW_SCALE", "GW_KR", "INTER_SCALE", "INTER_KR"]


class RemoteHic(BinaryFile):
    remote = True
    cure = "The connection may have failed, or the file is damaged: try again, or download it."

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        label = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # without its secrets
        if importlib.util.find_spec("hicstraw") is None:
            raise InputError(
                f"{label}: a map at a URL needs hic-straw. Run: pip install 'cislink[remote]', "
                "or download the file."
            )
        _require_hic_in_ranges(url, label)
        super().__init__(url, label, "hic", _READ_SECONDS)
        self._found: dict[int, list[str]] = {}

    def normalizations(self, resolution: int) -> list[str]:
        """hic-straw cannot list them, so the usual ones are tried on the two longest chromosomes."""
        if resolution not in self._found:
            longest = sorted(self.lengths, key=self.lengths.__getitem__)[-2:]
            self._found[resolution] = [
                name for name in _USUAL_NORMALIZATIONS if self.weights(longest, resolution, name)
            ]
        return self._found[resolution]


def _require_hic_in_ranges(url: str, label: str) -> None:
    """hic-straw reports none of these faults, and would fetch a whole file for each range refused."""
    try:
        request = urllib.request.Request(url, headers={"Range": "bytes=0-3", "User-Agent": "cislink"})
        with urllib.request.urlopen(request, timeout=_GREETING_SECONDS) as response:
            status, opening = response.status, response.read(len(HIC_MAGIC))
    except (ValueError, http.client.InvalidURL):
        raise InputError(f"{label}: is not a plain URL. Remove any spaces, user name or password.") from None
    except (OSError, http.client.HTTPException) as error:
        raise InputError(f"{label}: cannot be reached ({error}). Check the address.") from None
    if opening != HIC_MAGIC:
        raise InputError(f"{label}: is not a .hic file, the only format that is read at a URL. Download it.")
    if status != http.HTTPStatus.PARTIAL_CONTENT:
        raise InputError(f"{label}: the server does not answer range requests. Download the file.")
