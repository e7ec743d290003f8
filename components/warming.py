"""Drawing each page's default view ahead of time, in the moments when no visitor is waiting."""

import threading
import time

from flask import Flask

from cislink.components import shell
from cislink.components.library import Library
from cislink.components.pages import PAGES

_QUIET_SECONDS = 1.5


def start_warming(server: Flask, library: Library) -> None:
    """The first page is drawn at once, while the browser is still starting."""
    last_request = time.monotonic()

    @server.before_request
    def note_request() -> None:
        nonlocal last_request
        last_request = time.monotonic()

    def wait_for_quiet() -> None:
        while (seconds := last_request + _QUIET_SECONDS - time.monotonic()) > 0:
            time.sleep(seconds)

    def warm() -> None:
        for page in PAGES:
            for section in page.sections:
                if section.live:
                    continue
                if page is not PAGES[0]:
                    wait_for_quiet()
                shell.draw(section, library, "")

    threading.Thread(target=warm, daemon=True).start()
