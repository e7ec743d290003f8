"""A real server and a real browser. Every test fails on a console error or a request to another host."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

_SETTLED = """() => document.querySelector('main h1')
    && !document.querySelector('.waiting, [data-dash-is-loading=true]')
    && [...document.querySelectorAll('.dash-graph')].every(graph => graph.querySelector('.main-svg'))"""
_POINT = """([section, wanted]) => {
    const plot = document.querySelector(`#${section} .js-plotly-plot`);
    plot.scrollIntoView({block: 'center'});
    for (const trace of plot._fullData) {
        const places = [...(trace.customdata || [])]
            .flatMap((target, at) => String(target).includes(wanted) ? [at] : []);
        if (!places.length) continue;
        const at = places[places.length >> 1], box = plot.getBoundingClientRect();
        const [x, y] = [trace.xaxis.replace('x', 'xaxis'), trace.yaxis.replace('y', 'yaxis')]
            .map(name => plot._fullLayout[name]);
        return [box.left + x._offset + x.d2p(trace.x[at]), box.top + y._offset + y.d2p(trace.y[at])];
    }
}"""


@pytest.fixture(scope="session")
def chromium(missing):
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        missing("there is no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def _servers():
    servers = {}

    def start(*arguments, **options):
        if arguments not in servers:
            command = [sys.executable, "-m", "cislink", "serve", *map(str, arguments), "--port", "0"]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
            servers[arguments] = process, re.search(r"http://\S+?(?=/\s)", process.stdout.readline())[0]
        return servers[arguments][1]

    yield start
    for process, _ in servers.values():
        process.terminate()
        process.communicate()


@pytest.fixture(scope="session")
def _lasting_servers():
    with _servers() as start:
        yield start


@pytest.fixture(scope="module")
def serve(_lasting_servers):
    """Call it with the arguments of `cislink serve`. It returns the server's address, with no last slash.

    The server of the `demo` fixture's results serves every module.
    """
    with _servers() as for_module:

        def start(*arguments, **options):
            is_demo = not options and [Path(argument).name for argument in map(str, arguments)] == ["demo"]
            return (_lasting_servers if is_demo else for_module)(*arguments, **options)

        yield start


class Visitor:
    """One browser tab. `page` is Playwright's."""

    def __init__(self, page):
        self.page, self.faults, self._pending = page, [], set()
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", self._requested)
        page.on("requestfinished", lambda request: self._pending.discard(request))
        page.on("requestfailed", lambda request: self._pending.discard(request))

    def _requested(self, request):
        if "/_dash-" in request.url:
            self._pending.add(request)
        if urlsplit(request.url).scheme in ("http", "https") and urlsplit(request.url).hostname != "127.0.0.1":
            self.faults.append(f"a request to {request.url}")

    def open(self, address):
        self._pending.clear()
        self.page.goto(address)
        self.settle()

    def settle(self):
        """Waits until every section has drawn."""
        quiet = 0
        for _ in range(1200):
            self.page.wait_for_timeout(50)
            quiet = quiet + 1 if not self._pending and self.page.evaluate(_SETTLED) else 0
            if quiet == 4:
                return
            assert not self.faults
        raise AssertionError(f"{self.page.url} never finished drawing")

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    @property
    def path(self):
        return urlsplit(self.page.url).path

    def text(self, selector="main"):
        return self.page.inner_text(selector)

    def click(self, selector):
        self.page.locator(selector).first.click()
        self.settle()

    def choose(self, key, value):
        self.page.locator(f"select[data-key={key}]").first.select_option(value)
        self.settle()

    def click_point(self, section, wanted):
        """Clicks, with the mouse, a point of a section's chart whose target holds this text."""
        x, y = self.page.evaluate(_POINT, [section, wanted])
        self.page.mouse.move(x - 1, y)
        self.page.wait_for_timeout(150)
        self.page.mouse.click(x, y)
        self.settle()

    def download(self, section, label):
        with self.page.expect_download() as started:
            self.page.locator(f"#{section} .downloads").get_by_text(label, exact=True).click()
        return started.value.path().read_bytes()


@pytest.fixture
def visitor(chromium):
    context = chromium.new_context(viewport={"width": 1440, "height": 900})
    seen = Visitor(context.new_page())
    yield seen
    context.close()
    assert seen.faults == []
