"""Two methods written from docs/architecture.md alone get every page, export, explanation and report."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from plotly.io.json import to_json_plotly

import cislink
from cislink.components import shell
from cislink.components.library import Library
from cislink.components.pages import PAGES
from cislink.components.report import write_report
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty
from cislink.core.analysis.explain import explanation_lines
from cislink.core.commands.export import export_links
from cislink.core.errors import InputError
from cislink.core.io.writers.link_files import WRITERS
from cislink.core.methods import registry
from cislink.core.methods.base import Cutoff, Method, Prediction
from cislink.core.methods.context import Context
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.methods.panel.scope import lacks_panel
from cislink.core.settings import Settings

TOYS = ["toy-panel", "toy-single"]
# Names that cislink's own methods and analyses use for other things.
OWN_COLUMNS = "strength band rank share total hic_contact reason element_type degree group weight label name".split()  # noqa: SIM905
OWN_TABLES = ["nulls", "yields", "convergence", "genes", "reach"]


def with_own_parts(pairs, elements=None):
    pairs = pairs.assign(height=np.exp(-pairs["distance"] / 10_000), eligible=pairs["element"] % 5 > 0)
    pairs = pairs.assign(score=pairs["height"], **dict.fromkeys(OWN_COLUMNS, "mine"))
    tables = {name: pd.DataFrame({"mine": [1]}) for name in OWN_TABLES}
    summary = dict.fromkeys(["why_empty", "pairs_tested", "assays", "maps"], "mine")
    rule = [Cutoff("height", "Height", "height", "at_least", 0.2, [0.1, 0.2, 0.5])]
    return Prediction(pairs, rule, elements, tables=tables, summary=summary)


def predict_on_panel(context, options):
    return with_own_parts(nearest_genes(context.panel.elements, context.genes.table))


def predict_in_one_sample(context, options):
    elements = context.panel.elements[context.states[:, 0]].reset_index(drop=True)
    elements["sample"] = context.panel.samples["sample"][0]
    return with_own_parts(nearest_genes(elements, context.genes.table), elements)


def documented_method():
    page = (Path(cislink.__file__).parent / "docs" / "architecture.md").read_text(encoding="utf-8")
    known = [Context, Cutoff, Method, Prediction, Settings, lacks_panel, nearest_genes]
    names = {thing.__name__: thing for thing in known} | {"np": np}
    exec(re.search(r"## Add a method.*?```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names["METHOD"]


@pytest.fixture(scope="module")
def study(demo_inputs, tmp_path_factory):
    methods = {
        "toy-panel": Method("Toy panel", "A toy.", "Height", Settings, lacks_panel, predict_on_panel),
        "toy-single": Method("Toy single", "Another toy.", "Height", Settings, lacks_panel, predict_in_one_sample),
        "documented": documented_method(),
    }
    folder = tmp_path_factory.mktemp("toys")
    for path in demo_inputs.iterdir():
        (folder / path.name).symlink_to(path)
    demo = re.sub(r"^methods = .*$", "", (demo_inputs / "study.toml").read_text(encoding="utf-8"), flags=re.MULTILINE)
    (folder / "toys.toml").write_text(f"methods = {list(methods)}\n{demo}", encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        for name, method in methods.items():
            patch.setitem(sys.modules, name, SimpleNamespace(METHOD=method, __spec__=None))
            patch.setitem(registry.MODULES, name, name)
        yield cislink.run(folder / "toys.toml", folder / "results", jobs=1)


@pytest.mark.parametrize("method", TOYS)
@pytest.mark.parametrize("page", [page for page in PAGES if page.path not in ("/run", "/lesson")], ids=lambda p: p.path)
def test_every_page_and_its_downloads(study, method, page):
    library = Library([study])
    for sample in "", study.method(method).samples[0]:
        query = urlencode({"method": method, "sample": sample})
        drawn = to_json_plotly([shell.draw(section, library, query) for section in page.sections])
        assert "mine" not in re.findall(r"\w+", drawn)
    for section in page.sections:
        try:
            downloads = Card.of(section.draw(View.of(library, query))).downloads
        except (Empty, InputError):
            continue
        for download in downloads.values():
            download()


@pytest.mark.parametrize("method", [*TOYS, "documented"])
def test_every_export(study, method, tmp_path):
    links = len(study.links(method))
    assert links
    for suffix in WRITERS:
        assert export_links(study, method, None, False, tmp_path / f"links{suffix}") == links
    for layout in "abc", "ivea":
        assert export_links(study, method, None, False, tmp_path / f"{layout}.tsv", layout) == links
        assert "mine" not in (tmp_path / f"{layout}.tsv").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", TOYS)
def test_explanations_borrow_no_other_methods_reasons(study, method):
    pairs = study.links(method, all_pairs=True)
    barred = pairs[~pairs["called"] & (pairs["score"] > 0.2)].iloc[0]
    link = pairs[pairs["called"]].iloc[0]

    def explained(pair, gene):
        return "\n".join(explanation_lines(study, f"{pair['chrom']}:{pair['start'] + 1}-{pair['end']}", gene))

    assert "It is an enhancer link: height is" in explained(link, link["gene"])
    assert "It is not a link: the method marks it as not called." in explained(barred, barred["gene"])
    assert "not expressed" not in explained(barred, barred["gene"])
    assert "The method does not list this pair." in explained(link, pairs["gene"].iloc[-1])


@pytest.mark.parametrize("method", TOYS)
def test_the_report(study, method, tmp_path):
    write_report(study, tmp_path / "report.html", method=method)
    assert "toy. Pairs were called at height ≥ 0.2." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_results_open_where_their_method_is_not_installed(study, monkeypatch):
    expected = study.links("toy-panel")
    monkeypatch.delitem(registry.MODULES, "toy-panel")
    elsewhere = cislink.open(study.folder)
    assert elsewhere.links("toy-panel").equals(expected)
    assert "Graph(" in str([shell.draw(section, Library([elsewhere]), "") for section in PAGES[0].sections])
