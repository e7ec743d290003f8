"""Keeping other sites' pages away from a local server, and this server's pages away from other hosts."""

import ipaddress
import json
import re
from collections.abc import Callable
from pathlib import Path

from flask import Flask, Response, abort, request
from plotly.io.json import to_json_plotly

from cislink.core import limits

_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def largest_request(local: bool) -> int:
    return limits.LIST_BYTES if local else limits.REQUEST_BYTES


def add_guards(server: Flask, local: bool) -> None:
    """`local` says that the server listens on this machine only."""
    file_routes = {"/run/upload": limits.UPLOAD_PIECE_BYTES, "/variant-lists": limits.LIST_BYTES} if local else {}

    @server.before_request
    def refuse_other_sites() -> None:
        # A name that another site controls can be pointed at this machine.
        if local and not is_loopback(re.sub(r":\d+$", "", request.host).strip("[]").lower()):
            abort(400, "This server answers only at localhost.")
        origin = request.headers.get("Origin")
        if origin is not None and origin not in (f"http://{request.host}", f"https://{request.host}"):
            abort(403, "Requests from other sites are refused.")
        from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if from_elsewhere and (request.method != "GET" or request.headers.get("Sec-Fetch-Dest") != "document"):
            abort(403, "Requests from other sites are refused.")

    @server.before_request
    def refuse_large() -> Response | None:
        limit = file_routes.get(request.path, limits.REQUEST_BYTES)
        request.max_content_length = limit + 1  # for a body of unstated length; a stream that reaches this is refused
        if (request.content_length or 0) <= limit:
            return None
        return Response(f"The request is over the limit of {limit >> 20:,} MB.", 413, mimetype="text/plain")

    @server.after_request
    def confine_pages(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = _POLICY
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        return response


def hide_folders(server: Flask, folders: dict[Path, str]) -> None:
    """Messages name a results folder by its path. Visitors from elsewhere get the study's key in its place."""
    spellings: list[Callable[[str], str]] = [
        str,
        lambda text: json.dumps(text)[1:-1],
        lambda text: to_json_plotly(text)[1:-1],
    ]
    longest_first = sorted(folders.items(), key=lambda pair: -len(str(pair[0])))
    swaps = {spell(str(folder)).encode(): spell(key).encode() for folder, key in longest_first for spell in spellings}

    @server.after_request
    def hide(response: Response) -> Response:
        if response.mimetype in ("application/json", "text/plain") and not response.direct_passthrough:
            body = response.get_data()
            for folder, key in swaps.items():
                body = body.replace(folder, key)
            response.set_data(body)
        return response
