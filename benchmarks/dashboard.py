"""The dashboard on one results folder: start-up in a browser, callback times, response sizes and memory.

    python benchmarks/dashboard.py RESULTS [--visitors 30]

Visitors walk all pages with random genes, samples and thresholds. The baseline is the same server's answer to a
callback that computes nothing.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import psutil

import cislink
from cislink.components.pages import PAGES
from cislink.core.study.study import Study

_BROWSING = {page.path: page for page in PAGES if page.path not in ("/run", "/lesson")}
# The page keeps the time itself, since a question from outside would wait until it has drawn its charts.
_WHEN_SHOWN = """async () => {
    const painted = async isThere => {
        while (!isThere()) await new Promise(requestAnimationFrame);
        await new Promise(done => setTimeout(done));
        return Date.now() / 1000;
    };
    return [
        await painted(() => document.querySelector('.tiles')),
        await painted(() => !document.querySelector('.waiting, .dash-graph:not(:has(.main-svg))')),
    ];
}"""


def start_server(results: Path) -> tuple[subprocess.Popen[str], int]:
    command = [sys.executable, "-m", "cislink", "serve", str(results), "--port", "0"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert server.stdout
    return server, int(re.findall(r":(\d+)/", server.stdout.readline())[0])


def first_page_seconds(results: Path) -> tuple[float, float, int]:
    """From the command to the overview's numbers, and to all its charts; and the largest response in bytes."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        sizes: list[int] = []
        page.on("response", lambda response: sizes.append(int(response.headers.get("content-length", 0))))
        page.wait_for_timeout(1000)  # a browser that is still starting would take a core
        began = time.time()
        server, port = start_server(results)
        try:
            page.goto(f"http://127.0.0.1:{port}/", wait_until="commit")
            numbers, charts = page.evaluate(_WHEN_SHOWN)
            return numbers - began, charts - began, max(sizes)
        finally:
            server.terminate()


def draw_section(connection: HTTPConnection, name: str, query: str) -> bytes:
    """The request that the browser makes for one section."""
    store = {"query": name, "section": name}
    body = {
        "output": '{"section":["MATCH"]}.children',
        "outputs": {"id": {"section": name}, "property": "children"},
        "inputs": [[{"id": store, "property": "data", "value": query}]],
        "changedPropIds": [],
    }
    connection.request("POST", "/_dash-update-component", json.dumps(body), {"Content-Type": "application/json"})
    response = connection.getresponse()
    answer = response.read()
    if response.status not in (200, 204):
        raise RuntimeError(f"{name}?{query} gave status {response.status}")
    return answer


def itinerary(study: Study, seed: int, steps: int) -> list[tuple[str, dict[str, str]]]:
    """Pages and their addresses. Each step changes one thing, as a person does."""
    rng, result = random.Random(seed), study.method()
    genes = result.genes["gene"].take(result.pairs["gene_row"][result.called(result.pairs)].unique()).tolist()
    path, view, visits = "/", dict[str, str](), []
    for _ in range(steps):
        visits.append((path, dict(view)))
        (move,) = rng.choices(["search", "page", "sample", "slider"], [8, 8, 3, 1])
        if move == "search":
            path, view["q"] = "/locus", rng.choice(genes)
        elif move == "page":
            path = rng.choice(list(_BROWSING))
        elif move == "sample":
            view["sample"] = rng.choice(result.samples)
        elif result.rule:
            view[f"cut.{result.rule[0].key}"] = f"{rng.choice(result.rule[0].steps):g}"
    return visits


def visit(port: int, visits: list[tuple[str, dict[str, str]]], pause: float) -> list[tuple[str, str, float, int]]:
    connection, timings, shown = HTTPConnection("127.0.0.1", port), [], {}
    for path, view in visits:
        time.sleep(random.uniform(0, 2 * pause))
        last, shown = shown, {}
        for section in _BROWSING[path].sections:
            query = urlencode(sorted(pair for pair in view.items() if pair[0] in section.uses or "cut." in pair[0]))
            shown[section.name] = query
            if last.get(section.name) != query:
                began = time.perf_counter()
                answer = draw_section(connection, section.name, query)
                timings.append((path, section.name, time.perf_counter() - began, len(answer)))
                if section.name == "tracks" and "q" in view and f"{view['q']} ".encode() not in answer:
                    raise RuntimeError(f"asked for {view['q']}, and got another visitor's locus")
    return timings


def measure(results: Path, visitors: int, steps: int, pause: float) -> None:
    study = cislink.open(results)
    server, port = start_server(results)
    try:
        process = psutil.Process(server.pid)
        while process.cpu_percent(2) > 5:  # it draws each page's default view once, at start-up
            pass
        with ThreadPoolExecutor(visitors) as pool:
            walks = [pool.submit(visit, port, itinerary(study, seed, steps), pause) for seed in range(visitors)]
            memory = 0
            while not all(walk.done() for walk in walks):
                memory = max(memory, process.memory_info().rss)
                time.sleep(0.05)
        connection, began = HTTPConnection("127.0.0.1", port), time.perf_counter()
        for _ in range(50):
            draw_section(connection, "nothing", "")
        baseline = (time.perf_counter() - began) / 50
    finally:
        server.terminate()
    rows = [row for walk in walks for row in walk.result()]
    timings = pd.DataFrame(rows, columns=["page", "section", "seconds", "bytes"])
    median, slow = np.percentile(timings["seconds"], [50, 95])
    print(f"{len(timings):,} callbacks by {visitors} visitors, with no error")
    print(f"median {1000 * median:.0f} ms, 95th percentile {1000 * slow:.0f} ms ({slow / baseline:.0f}x an empty one)")
    print(f"largest callback {timings['bytes'].max() / 1e6:.2f} MB, server {memory / 1e9:.2f} GB")
    slowest = timings.loc[timings["seconds"].idxmax()]
    print(f"slowest of all: {slowest['section']}, {1000 * slowest['seconds']:.0f} ms")
    by_page = timings.groupby("page")["seconds"].quantile(0.95)
    print("each page at the 95th percentile, ms:", (1000 * by_page).round().astype(int).to_dict())
    worst = (1000 * timings.groupby("section")["seconds"].quantile(0.95)).nlargest(8).round()
    print("slowest sections at the 95th percentile, ms:", worst.astype(int).to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--visitors", type=int, default=1, help="more than one click about every 5 seconds each")
    options = parser.parse_args()
    if options.visitors > 1:
        measure(options.results, options.visitors, steps=12, pause=5)
        return
    numbers, charts, largest = first_page_seconds(options.results)
    print(f"first page {numbers:.1f} s after the command, all its charts {charts:.1f} s")
    print(f"largest response while loading {largest / 1e6:.2f} MB")
    measure(options.results, 1, steps=200, pause=0)


if __name__ == "__main__":
    main()
