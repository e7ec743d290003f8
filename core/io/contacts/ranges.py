"""A file at a URL, read by range requests."""

import http.client
import io
import time
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import urlsplit

from cislink.core.errors import InputError

SILENCE_SECONDS = 60
RETRY_PAUSES = (0.5, 2.0, 8.0)  # in seconds


def _may_pass(error: Exception) -> bool:
    """Whether asking again could help: a busy server or a lost connection, but not a wrong address."""
    if isinstance(error, urllib.error.HTTPError):
        return error.code >= http.HTTPStatus.INTERNAL_SERVER_ERROR or error.code == http.HTTPStatus.TOO_MANY_REQUESTS
    return True


class RangedFile(io.RawIOBase):
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.label = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # without its secrets
        self._url, self._position, self.size = url, 0, 1
        self.fetch(0, 1)

    def fetch(self, start: int, count: int) -> bytes:
        """Exactly these bytes, or as many as lie before the file's end."""
        count = min(count, self.size - start)
        if count <= 0:
            return b""
        pauses = list(RETRY_PAUSES)
        while True:
            try:
                return self._request(start, count)
            except (ValueError, http.client.InvalidURL):
                raise InputError(f"{self.label}: is not a plain URL. Remove any spaces or user name.") from None
            except (OSError, http.client.HTTPException) as error:
                if not pauses or not _may_pass(error):
                    cure = "Check the address and the connection."
                    raise InputError(f"{self.label}: cannot be reached ({error}). {cure}") from None
            time.sleep(pauses.pop(0))

    def _request(self, start: int, count: int) -> bytes:
        headers = {"Range": f"bytes={start}-{start + count - 1}", "User-Agent": "cislink"}
        request = urllib.request.Request(self._url, headers=headers)
        with urllib.request.urlopen(request, timeout=SILENCE_SECONDS) as response:
            size = response.headers.get("Content-Range", "").rpartition("/")[2]
            if response.status != http.HTTPStatus.PARTIAL_CONTENT or not size.isdecimal():
                raise InputError(f"{self.label}: the server does not answer range requests. Download it.")
            self.size, body = int(size), response.read(count)
        if len(body) < count:
            raise ConnectionError("the answer was cut off")
        return body

    def readinto(self, buffer: Any) -> int:
        body = self.fetch(self._position, len(buffer))
        buffer[: len(body)] = body
        self._position += len(body)
        return len(body)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self.size}
        self._position = origins[whence] + offset
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
