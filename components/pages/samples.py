"""Each sample's active network, and two samples side by side."""

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import basic, theme
from cislink.components.figures.samples import similarity_map
from cislink.components.figures.theme import Chart
from cislink.components.page import Page, Section, require_links
from cislink.components.pages.overview import per_sample
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty, empty
from cislink.components.widgets.controls import picker, switch, toolbar
from cislink.components.widgets.link_grid import link_grid
from cislink.components.widgets.table import Field, Grid
from cislink.core import numbers
from cislink.core.analysis.samples import SampleNetworks, sample_networks
from cislink.core.commands.summary import counted

_SPECIFICITY = "The gene's active enhancer links, each divided by the square of the number of samples that have it."


def _networks(view: View, least: int = 1) -> SampleNetworks | None:
    """None where the first section has said why there is nothing to show."""
    return sample_networks(view.links) if len(view.links) and len(view.result.samples) >= least else None


def _first(view: View, networks: SampleNetworks) -> str:
    return view.sample or networks.names[networks.table["links"].argmax()]


def _second(view: View, networks: SampleNetworks, first: str) -> str:
    """By default the sample least like the first."""
    if view.get("other") in networks.names and view.get("other") != first:
        return view.get("other")
    return networks.similarity[first].drop(first).fillna(1).idxmin()


def _links_grid(view: View, chosen: np.ndarray, reading: str, page_size: int = 10) -> Grid:
    links = view.links
    pairs = links.pairs(
        chosen[np.argsort(np.where(links.self_promoter[chosen], np.inf, -links.column("score")[chosen]))]
    )
    named = pairs.assign(gene=view.result.genes["gene"].array.take(pairs["gene_row"].to_numpy()))
    return link_grid(links, named, reading, page_size=page_size)


def all_samples(view: View) -> Grid:
    links = require_links(view)
    if not view.result.samples:
        raise Empty(f"{view.result.title} does not say which sample its links belong to. Choose another method.")
    networks = sample_networks(links)
    table, first = networks.table.sort_values("links", ascending=False, kind="stable"), _first(view, networks)
    fields = [
        Field("sample"),
        *([Field("group")] if "group" in table and table["group"].any() else []),
        Field("links", "Active links"),
    ]
    fields += [Field("silencer_links", "Silencing")] * bool(links.silences.any())
    fields += [Field("genes")]
    fields += [Field("specific_genes", "Most specific genes", html.I, _SPECIFICITY)] * (len(table) > 1)
    most = table.iloc[0]
    reading = (
        f"{most['sample']} has the most active links, {most['links']:,}; the median is {table['links'].median():,.0f}."
        if len(table) > 1
        else f"{most['sample']} is this method's only sample. With more, this page also compares them."
    )
    return Grid(
        table, fields, reading, lambda row: target(sample=row["sample"]), lambda row: row["sample"] == first, 16
    )


def elements_without_links(view: View) -> Chart | None:
    return None if len(view.links) else per_sample(view)


def similarity(view: View) -> Chart | None:
    networks = _networks(view, least=3)
    return similarity_map(networks.similarity) if networks else None


def specific_genes(view: View) -> Card | None:
    if (networks := _networks(view, least=2)) is None:
        return None
    sample = _first(view, networks)
    table = networks.specific_genes(sample)
    if table.empty:
        raise Empty(f"No enhancer link is active in {sample}. Choose another sample, or loosen a threshold.")
    fields = [
        Field("gene", show=html.I),
        Field("chrom"),
        Field("active_links"),
        Field("specificity", meaning=_SPECIFICITY),
    ]
    if "log2_fold" in table:
        fields.append(
            Field(
                "log2_fold",
                "Expression, log₂ fold",
                meaning="This sample against the mean of the others, on the log scale.",
            )
        )
    reading = f"{table['gene'].iloc[0]} leads the genes whose enhancers are active here and in few other samples."
    grid = Grid(table, fields, reading, lambda row: target("/locus", q=row["gene"], sample=sample))
    return Card(grid, f"Most specific genes of {sample}")


def active_links(view: View) -> Card | None:
    if (networks := _networks(view)) is None:
        return None
    sample = _first(view, networks)
    active = np.flatnonzero(view.links.active_in(sample))
    if not len(active):
        return None
    reading = f"{counted(len(active), 'link')}, {numbers.share(len(active) / len(view.links))} of the static network."
    return Card(_links_grid(view, active, reading), f"Active links of {sample}")


def _changes(view: View) -> tuple[SampleNetworks, str, str, dict[str, np.ndarray], dict[str, str]] | None:
    if (networks := _networks(view, least=2)) is None:
        return None
    first = _first(view, networks)
    second = _second(view, networks, first)
    names = {"lost": f"Only in {first}", "shared": "In both", "gained": f"Only in {second}"}
    return networks, first, second, networks.changes(first, second), names


def side_by_side(view: View) -> Card | None:
    if (found := _changes(view)) is None:
        return None
    networks, first, second, changes, names = found
    counts = [len(chosen) for chosen in changes.values()]
    colours, targets = [theme.ACCENT, theme.MUTED, theme.PALE_ACCENT], [target(change=kind) for kind in changes]
    drawn = basic.row_bars(list(names.values()), counts, "Links", colours, targets, height=290)
    drawn["layout"]["bargap"] = 0.5
    reading = (
        f"From {first} to {second}, the network loses {counted(counts[0], 'link')}, gains {counts[2]:,} "
        f"and keeps {counts[1]:,}."
    )
    choices = {name: name for name in networks.names}
    controls = toolbar(picker("From", "sample", choices, first), picker("to", "other", choices, second))
    return Card(Chart(drawn, reading, pd.DataFrame({"change": names.values(), "links": counts})), above=controls)


def changed_links(view: View) -> Card | None:
    if (found := _changes(view)) is None:
        return None
    *_, changes, names = found
    kind = view.choice("change", names)
    content = _links_grid(view, changes[kind], "") if len(changes[kind]) else empty("No link is in this part.")
    return Card(content, above=toolbar(switch("", "change", names, kind)))


PAGE = Page(
    "/samples",
    "Samples",
    "Which links are active in which cell type, and what changes between two of them?",
    [
        Section("all-samples", "Active networks", all_samples, ("sample",), 6),
        Section("sample-elements", "Active elements per sample", elements_without_links, ("sample",), 6),
        Section("similarity", "How alike the samples are", similarity, (), 6),
        Section("specific-genes", "Most specific genes", specific_genes, ("sample",), 6),
        Section("active-links", "Active links", active_links, ("sample",), 6),
        Section("side-by-side", "Two samples side by side", side_by_side, ("sample", "other"), 6),
        Section("changed-links", "Links lost and gained", changed_links, ("sample", "other", "change"), 6),
    ],
)
