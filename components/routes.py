"""What the server answers outside Dash's callbacks: downloads and search suggestions."""

import gzip
import io

import pandas as pd
from flask import Flask, Response, abort, jsonify, request, send_file
from plotly.io.json import to_json_plotly

from cislink.components.library import Library
from cislink.components.page import Section
from cislink.components.variant_uploads import receive_list
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty, finished
from cislink.core.commands.export import labelled
from cislink.core.errors import InputError
from cislink.core.io.writers.plain import write_rows
from cislink.core.memoize import remembered_for_process


@remembered_for_process(32)
def _packed_script(script: bytes) -> bytes:
    return gzip.compress(script, compresslevel=2)


def add_routes(server: Flask, library: Library, sections: dict[str, Section]) -> None:
    def requested_view() -> View:
        return View.of(library, request.query_string.decode(errors="replace"))

    @server.errorhandler(Empty)
    @server.errorhandler(InputError)
    def refuse(fault: Exception) -> Response:
        return Response(str(fault), 400, mimetype="text/plain")

    @server.get("/suggest")
    def suggest() -> Response:
        view = requested_view()
        return jsonify(view.study.search.suggestions(view.get("q")) if view.get("q").strip() else [])

    @server.post("/variant-lists")
    def upload_variants() -> Response:
        if library.read_only:
            return Response("This server keeps no files. Paste a shorter list instead.", 403, mimetype="text/plain")
        return receive_list()

    @server.get("/download/<name>.<kind>")
    def download(name: str, kind: str) -> Response:
        view = requested_view()
        content = Card.of(sections[name].draw(view) if name in sections else None)
        if kind == "json" and content.picture:
            return Response(to_json_plotly(finished(content.picture(), view)), mimetype="application/json")
        if kind not in content.downloads:
            abort(404)
        data, file = content.downloads[kind](), io.BytesIO()
        if isinstance(data, pd.DataFrame):
            write_rows(file, labelled(data, view.study))
        else:
            file.write(data)
        file.seek(0)
        label = "-simulated" if view.study.simulated else ""
        return send_file(file, "application/octet-stream", True, f"cislink-{name}{label}.{kind}")

    @server.after_request
    def pack_scripts(response: Response) -> Response:
        """plotly alone is 5 MB, and a class fetches it thirty times at once."""
        is_script = request.path.startswith("/_dash-component-suites/") and response.status_code == 200
        if is_script and "gzip" in request.accept_encodings:
            response.set_data(_packed_script(response.get_data()))
            response.content_encoding = "gzip"
            response.vary.add("Accept-Encoding")
        return response
