"""Times the Venn counts of two sets of 425,000 simulated links, against the same counts from a pyranges join.

Run it with `python benchmarks/overlap.py`.
"""

import time

import numpy as np
import pandas as pd
import pyranges

from cislink.core.analysis.comparison.overlap import UNITS, overlap_of

LINKS, CHROMOSOMES, LENGTH, GENE_SPACING = 425_000, 23, 130_000_000, 150_000


def simulated_links(seed: int, elements: int, width: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    element = rng.integers(elements, size=2 * LINKS)
    chrom, start = rng.integers(CHROMOSOMES, size=elements)[element], rng.integers(LENGTH, size=elements)[element]
    gene = chrom * 1_000 + start // GENE_SPACING + rng.integers(12, size=len(start))
    names = pd.Categorical.from_codes(chrom, [f"chr{number + 1}" for number in range(CHROMOSOMES)])
    links = pd.DataFrame({"chrom": names, "start": start, "end": start + width, "gene": gene})
    return links.drop_duplicates(ignore_index=True).head(LINKS)


def with_cislink(tables: list[pd.DataFrame]) -> list[int]:
    return [int(count) for unit in UNITS for count in overlap_of(tables, unit)[1][:, 0b11]]


def with_pyranges(tables: list[pd.DataFrame]) -> list[int]:
    ours, theirs = (
        pyranges.PyRanges(table.set_axis(["Chromosome", "Start", "End", "gene"], axis=1)) for table in tables
    )
    joined = ours.join(theirs).df
    sides = ["Chromosome", "Start", "End"], ["Chromosome", "Start_b", "End_b"]
    same_gene = joined[joined["gene"] == joined["gene_b"]]
    genes = len(np.intersect1d(*(table["gene"] for table in tables)))
    links = [len(same_gene.drop_duplicates([*side, "gene"])) for side in sides]
    return [*(len(joined.drop_duplicates(side)) for side in sides), genes, genes, *links]


def main() -> None:
    tables = [simulated_links(1, 78_000, 2_500), simulated_links(2, 154_000, 600)]
    seconds, answers = [], []
    for count in with_cislink, with_pyranges:
        began = time.process_time()
        answers.append(count(tables))
        seconds.append(time.process_time() - began)
    assert answers[0] == answers[1], answers
    print(
        f"{len(tables[0]):,} and {len(tables[1]):,} links: cislink {seconds[0]:.2f} CPU s, pyranges {seconds[1]:.2f} s"
    )


if __name__ == "__main__":
    main()
