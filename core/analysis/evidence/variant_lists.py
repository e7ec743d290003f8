"""Where a study's variant lists come from: a user's file, its own GWAS variants, or an example."""

from dataclasses import replace
from functools import partial

import pandas as pd

from cislink.core.analysis.evidence.at_locus import resolve_variants
from cislink.core.chromosomes import Chromosomes
from cislink.core.inputs.placing import UNCOVERED
from cislink.core.inputs.variants import Destination, VariantList, load_variants
from cislink.core.ledger import Ledger
from cislink.core.settings import VariantSource
from cislink.core.study.study import Study


def destination_in(study: Study) -> Destination:
    covered = Chromosomes(study.record.chromosomes)
    return Destination(study.genome, covered, study.settings.fetch, partial(resolve_variants, study))


def read_list(
    study: Study, source: VariantSource, ledger: Ledger | None = None, content: bytes | None = None
) -> VariantList:
    """A file's variants on the study's genome. `content` (UTF-8) stands in for the file's own."""
    return load_variants(source, destination_in(study), ledger or Ledger(), content=content)


def gwas_list(study: Study) -> VariantList | None:
    """The variants under `gwas` in the study file."""
    variants, unplaced = study.table("evidence.gwas"), study.table("evidence.gwas_unplaced")
    if variants is None or unplaced is None:
        return None
    is_covered = variants["chrom"].isin(list(study.record.chromosomes))
    uncovered = variants.loc[~is_covered, ["variant", "trait"]].assign(reason=UNCOVERED)
    whole = VariantList(
        variants[is_covered].reset_index(drop=True), pd.concat([unplaced, uncovered], ignore_index=True)
    )
    statements = study.table("evidence.gwas_statements")  # format 1 has none
    return whole if statements is None else replace(whole, **statements.iloc[0])


def example_positions(study: Study, count: int = 8) -> str:
    """A list to start from: the middles of the elements with the strongest links."""
    result = study.method()
    links = result.pairs[result.called(result.pairs) & ~result.pairs["self_promoter"]].nlargest(20 * count, "score")
    elements = result.elements.take(links["element"].unique()[:count]) if len(links) else result.elements.head(count)
    return "\n".join(f"{element.chrom}:{(element.start + element.end) // 2}" for element in elements.itertuples())
