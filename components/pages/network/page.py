"""The network page's sections."""

from cislink.components.page import Page, Section
from cislink.components.pages.network import factors, graph
from cislink.components.pages.network.state import SCOPE_KEYS

PAGE = Page(
    "/network",
    "Network",
    "How are factors, elements and genes wired together? Choose a sample to see what is particular to it.",
    [
        Section("circuit", "The sample's own network", factors.circuit_card, SCOPE_KEYS),
        Section("factor-ranking", "Factors", factors.ranking_card, (*SCOPE_KEYS, "factor"), 7),
        Section("factor-targets", "Possible targets", factors.targets_card, (*SCOPE_KEYS, "factor"), 5),
        Section("graph", "Network", graph.graph_card, (*SCOPE_KEYS, "type", "show")),
        Section("network-factors", "Factors across samples", factors.ways_in, SCOPE_KEYS),
        Section("gene-factors", "Possible factors", factors.gene_factors_card, SCOPE_KEYS),
        Section("chromosome", "The whole chromosome", graph.whole_chromosome, SCOPE_KEYS, 6),
        Section("components", "Components", graph.components, SCOPE_KEYS, 6),
    ],
)
