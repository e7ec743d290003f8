"""Factor → element → gene as the nodes and edges of a graph."""

import pandas as pd

from cislink.core.io.writers.link_files import element_names, graph_tables


def factor_graph_tables(paths: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`paths` has a row a factor and link. A factor that is also a target is one node, so loops close."""
    nodes, links = graph_tables(paths.drop(columns=["factor", "site"]).drop_duplicates())
    genes = nodes[nodes["kind"] == "gene"].drop_duplicates("label")
    factor_ids = paths["factor"].map(genes.set_index("label")["id"]).fillna(paths["factor"])
    factors = pd.DataFrame({"id": factor_ids, "label": paths["factor"], "kind": "factor"})
    nodes = pd.concat([nodes, factors]).drop_duplicates("id")
    nodes["kind"] = nodes["kind"].mask(nodes["id"].isin(factor_ids), "factor")
    sites = paths.filter(["site", "data"]).assign(source=factor_ids, target=element_names(paths), kind="site")
    edges = pd.concat([sites.drop_duplicates(), links.assign(kind="link").astype({"self_promoter": "boolean"})])
    return nodes, edges
