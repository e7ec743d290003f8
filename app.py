"""Builds the Dash app. `python app.py` serves it, with the options of `cislink serve`."""

import gc
import logging
import mimetypes
import sys
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import waitress
from dash import Dash
from waitress import wasyncore

from cislink.components import shell
from cislink.components.guards import add_guards, hide_folders, is_loopback, largest_request
from cislink.components.library import Library
from cislink.components.new_study_routes import add_run_routes
from cislink.components.pages import PAGES
from cislink.components.routes import add_routes
from cislink.components.warming import start_warming
from cislink.core.allocator import reuse_freed
from cislink.core.demo import demo_study
from cislink.core.errors import InputError
from cislink.core.study.study import Study
from cislink.core.workers import Workers

_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/icon-cislink.svg">{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""


def create_app(library: Library) -> Dash:
    for suffix, kind in (".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml"):
        mimetypes.add_type(kind, suffix)  # else Windows's registry decides, and other programs change it
    app = Dash(
        "cislink",
        title="cislink",
        update_title="",
        index_string=_INDEX,
        assets_folder=str(Path(__file__).parent / "assets"),
        suppress_callback_exceptions=True,
        enable_mcp=False,
    )
    sections = {section.name: section for page in PAGES for section in page.sections}
    app.layout = shell.layout(PAGES)
    shell.connect(app, library, sections)
    add_guards(app.server, local=not library.read_only)
    add_routes(app.server, library, sections)
    add_run_routes(app.server, library)
    if library.read_only:
        hide_folders(app.server, library.folders)
    return app


class Dashboard:
    """A server that is listening at `address`."""

    def __init__(self, studies: Sequence[Study], host: str = "127.0.0.1", port: int = 8050) -> None:
        self._library = Library(studies, read_only=not is_loopback(host))
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page asks for all its sections at once
        self._site = create_app(self._library).server
        self._sockets: dict[int, Any] = {}
        try:
            self._server = server = waitress.create_server(
                self._site,
                self._sockets,
                host=host,
                port=port,
                threads=4,
                connection_limit=500,
                asyncore_use_poll=True,
                max_request_body_size=largest_request(is_loopback(host)) + 1,  # it refuses this size and above
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot listen on {host}, port {port} ({error}). Choose another with --port.") from error
        port = server.effective_listen[0][1] if hasattr(server, "effective_listen") else server.effective_port
        self.address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        self._thread = threading.Thread(target=server.run, daemon=True)

    def __str__(self) -> str:
        return f"cislink is at {self.address}" + (" (read-only)" if self._library.read_only else "")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f'cislink is at <a href="{self.address}" target="_blank">{self.address}</a>'

    def open_in_browser(self) -> None:
        threading.Thread(target=webbrowser.open, args=[self.address], daemon=True).start()

    def run(self) -> None:
        """Serves until interrupted."""
        start_warming(self._site, self._library)
        self._server.run()

    def start(self) -> None:
        """Serves in the background. It draws nothing ahead of time, which would slow the caller's own work."""
        self._thread.start()

    def stop(self) -> None:
        """Ends what `start` began."""
        if self._thread.is_alive():
            self._server.task_dispatcher.shutdown()
            self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))  # in the server's thread
            self._thread.join()


def serve(results: Sequence[Path], host: str = "127.0.0.1", port: int = 8050, browser: bool = False) -> None:
    """Serves results folders, or else the demo, until interrupted."""
    reuse_freed()
    gc.freeze()  # or every full collection walks the imported modules, and stalls a page for a tenth of a second
    dashboard = Dashboard([Study(folder) for folder in results] or [demo_study(Workers())], host, port)
    print(f"{dashboard}  Press Ctrl+C to stop.", flush=True)
    if browser:
        dashboard.open_in_browser()
    dashboard.run()


if __name__ == "__main__":
    import runpy

    sys.argv[1:1] = ["serve"]
    runpy.run_module("cislink", run_name="__main__")
