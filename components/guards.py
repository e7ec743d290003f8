"""Keeping other sites' pages away from a local server, and this server's pages away from other hosts."""

import ipaddress
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def add_guards(server: Flask, local: bool) -> None:
    """`local` says that the server listens on this machine only."""

    @server.before_request
    def refuse_other_sites() -> None:
        # A name that another site controls can be pointed at this machine.
        if local and not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(400, "This server answers only at localhost.")
        origin = request.headers.get("Origin")
        if origin is not None and urlsplit(origin).netloc != request.host:
            abort(403, "Requests from other sites are refused.")
        from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if from_elsewhere and (request.method != "GET" or request.headers.get("Sec-Fetch-Dest") != "document"):
            abort(403, "Requests from other sites are refused.")

    @server.after_request
    def confine_pages(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = _POLICY
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        return response
