"""Genes' expression on the one scale on which samples are set against each other."""

import numpy as np
import pandas as pd

from cislink.core.study.study import Study


def log_expression(study: Study, gene_rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Those genes by those of the study's samples: log2(1 + level). Missing where it was not measured."""
    return np.log2(1 + study.measurements.expression[np.ix_(gene_rows, columns)].astype(np.float32))


def member_columns(study: Study, name: str) -> np.ndarray:
    """Where a sample, or a group's samples, stand among the study's samples."""
    return pd.Index(study.samples["sample"]).get_indexer(study.members(name))


def sample_columns(study: Study, samples: pd.DataFrame, chosen: str | None, most: int) -> list[str]:
    """At most this many names that stand for these rows of the study's samples, the chosen sample or group among them.

    They are the samples themselves, group by group, if those fit, else their groups, else an even selection.
    """
    groups = samples["group"].fillna("")
    groups = groups.where(groups != "", samples["sample"])
    if len(samples) <= most:
        names = samples["sample"].take(np.argsort(pd.factorize(groups)[0], kind="stable"))
    else:
        names = groups.drop_duplicates()
    names = names.iloc[:: -(-len(names) // most) or 1].tolist()
    if chosen is not None and chosen not in names and samples.index.isin(member_columns(study, chosen)).any():
        names.insert(0, chosen)
    return names


def expression_by_sample(study: Study, gene_rows: np.ndarray, chosen: str, most: int) -> pd.DataFrame:
    """These genes' linear levels in each of the `sample_columns` that has expression."""
    levels = pd.DataFrame(study.measurements.expression[gene_rows.clip(max=len(study.genes) - 1)])
    levels[gene_rows >= len(study.genes)] = np.nan  # an import's genes from outside the annotation
    names = sample_columns(study, study.samples[study.samples["has_expression"]], chosen, most)
    return pd.DataFrame({name: levels[member_columns(study, name)].mean(axis=1) for name in names})
