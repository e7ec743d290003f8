"""What few other samples, or donors of one cell type, do to the learned model's AUPRC on K562's CRISPR pairs.

    python benchmarks/other_samples.py ../shared/data/k562/with_blood.toml

The shipped fits are used unchanged, each without the chromosome that it scores.
"""

import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.analysis.evidence.precision_recall import auprc
from cislink.core.inputs.crispr import joined_scores, load_crispr
from cislink.core.io.learned_model import read_learned_model
from cislink.core.methods.cells.across_samples import AcrossSamples, across_samples
from cislink.core.methods.cells.learned import LearnedOptions
from cislink.core.methods.cells.learned_fit import left_out_scores, training_pairs
from cislink.core.methods.cells.learned_inputs import own_open_elements
from cislink.core.methods.context import Context
from cislink.core.methods.registry import METHOD_NAMES
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers

DRAWS = 5
NOISE = 0.4  # between simulated donors, as the standard deviation of a natural log


def simulated_donor(elements: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The same cell type with noise, at a depth that misses up to 70% of the peaks."""
    activity = elements["activity"] * np.exp(rng.normal(0, NOISE, len(elements)))
    return elements.assign(activity=activity)[activity > activity.quantile(rng.uniform(0, 0.7))]


def main(toml: Path) -> None:
    settings = StudyFile(toml, METHOD_NAMES).settings
    context, rng = Context(settings, Workers(1)), np.random.default_rng(0)
    genes, k562 = context.genes, context.samples["K562"]
    assert settings.evidence.crispr and context.rna
    crispr = load_crispr(
        settings.evidence.crispr, settings.genome, genes.table, genes.chromosomes.names, context.ledger
    )
    model = read_learned_model(Path(str(files("cislink.data") / "learned.json")))
    elements, expression = own_open_elements(context, k562).elements, context.rna.per_million(list(context.samples))
    tpm = context.tpm(list(context.samples))

    def area(across: AcrossSamples | None) -> float:
        across = across if across and across.trust else None
        pairs = training_pairs(context, k562, LearnedOptions(), across, crispr)
        pairs["expression_rank"] = pairs["expression_rank"].clip(lower=model.least_expression)
        scored = pairs.assign(score=left_out_scores(pairs, model.fits, across))
        return auprc(crispr["regulated"].to_numpy(), joined_scores(scored, len(crispr), "max"))

    def with_blood(columns: list[int]) -> AcrossSamples:
        scores = context.open_accessibility[:, columns]
        levels = expression[:, [*columns, -1]], tpm[:, [*columns, -1]]
        return across_samples(context.panel.elements, scores, [elements], genes.table, *levels)

    def with_donors(count: int) -> AcrossSamples:
        donors = [simulated_donor(elements, rng) for _ in range(count)]
        levels = expression[:, [-1]] * np.exp(rng.normal(0, NOISE, (len(expression), count + 1)))
        return across_samples(None, None, [*donors, elements], genes.table, levels)

    def report(what: str, studies: list[AcrossSamples]) -> None:
        areas, cell_types = [area(across) for across in studies], np.mean([across.cell_types for across in studies])
        print(f"{what}: {cell_types:.1f} cell types, AUPRC {np.mean(areas):.3f} (lowest {min(areas):.3f})", flush=True)

    print(f"No other sample: AUPRC {area(None):.3f}")
    tested = np.flatnonzero(context.panel.samples["tested"]).tolist()
    report("Each one blood sample", [with_blood([column]) for column in tested])
    for count in 2, 4:
        draws = [rng.choice(tested, count, replace=False).tolist() for _ in range(DRAWS)]
        report(f"{count} blood samples", [with_blood(columns) for columns in draws])
    report("All blood samples", [with_blood(list(range(len(context.panel.samples))))])
    for count in 2, 12:
        report(f"{count} simulated donors of K562", [with_donors(count)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
