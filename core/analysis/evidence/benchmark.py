"""Every method against CRISPR perturbations, always beside distance alone."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.analysis.comparison.ranking import elements_in, ranked
from cislink.core.analysis.evidence import precision_recall as pr
from cislink.core.errors import InputError, listed
from cislink.core.inputs.crispr import candidate_pairs, joined_scores, load_crispr
from cislink.core.ledger import Ledger
from cislink.core.methods.pairs import pair_keys
from cislink.core.settings import CrisprSource
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

BASELINE = "distance"
TPM_CUTOFFS = [0, 1, 2, 4, 8, 16, 32]


def _known_as(name: str, samples: list[str]) -> str | None:
    return name if name in samples else next((each for each in samples if each.lower() == name.lower()), None)


def _one_cell_type(study: Study, crispr: pd.DataFrame, sample: str | None) -> tuple[pd.DataFrame, str]:
    """The pairs of one cell type, and its name in the study."""
    samples = list(dict.fromkeys(name for result in map(study.method, study.methods) for name in result.samples))
    if sample and sample not in samples:
        raise InputError(f"The study has no sample '{sample}' to compare with CRISPR. It has {listed(samples)}.")
    own = list(crispr["cell_type"].value_counts().index)
    shared = [name for name in own if _known_as(name, [sample] if sample else samples)]
    if sample and len(own) > 1 and not shared:
        raise InputError(
            f"The CRISPR pairs are of several cell types ({listed(own)}), and none is named '{sample}'. "
            "Keep one cell type in the file, or give it the study's name there."
        )
    chosen = [*shared, *own, ""][0]
    only = samples[0] if len(samples) == 1 and not chosen else chosen
    return crispr[crispr["cell_type"] == chosen], sample or _known_as(chosen, samples) or only


def _candidates(result: MethodResult, crispr: pd.DataFrame, sample: str, genes: pd.DataFrame) -> pd.DataFrame:
    candidates = candidate_pairs(crispr, result.elements, genes)
    return candidates[elements_in(result, sample)[candidates["element"]]]


def _matches(result: MethodResult, pairs: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Those of the pairs that meet a CRISPR pair, with its position as `tested`."""
    met = pd.Index(np.unique(pair_keys(candidates))).get_indexer(pair_keys(pairs)) >= 0
    return pairs[met & (pairs["effect"] == "enhancer")].merge(candidates)


def _scores(result: MethodResult, crispr: pd.DataFrame, sample: str, genes: pd.DataFrame) -> np.ndarray:
    candidates = _candidates(result, crispr, sample, genes)
    batches = [_matches(result, batch, candidates) for batch in result.pair_batches(candidates["gene_row"].to_numpy())]
    matches = pd.concat(batches or [_matches(result, result.pairs.iloc[:0], candidates)])
    signed = result.pairs["score"].min() < 0
    # Shares of one gene's input add up over elements, and test statistics and probabilities do not.
    combine = "max" if result.on_panel or signed or result.method.score_is_probability else "sum"
    return joined_scores(matches, len(crispr), combine, result.pairs["score"].min() - 1 if signed else 0)


def expression_in(study: Study, sample: str) -> np.ndarray:
    """Every gene's level in a sample: TPM, or the panel's own units. It is missing where the study has none."""
    levels = np.full(len(study.genes), np.nan)
    for result in map(study.method, study.methods):
        if result.has_table("genes") and "tpm" in (genes := result.table("genes")):
            known = genes[(genes["sample"] == sample) & genes["tpm"].notna()]
            if len(known):
                levels[known["gene_row"]] = known["tpm"]
                return levels
    tested = list(study.panel.samples.query("tested")["sample"]) if study.has_panel else []
    return np.expm1(study.panel.expression[:, tested.index(sample)]) if sample in tested else levels


def _chromosomes_of(study: Study, sample: str) -> list[str]:
    """Where the study has elements for this sample. An import counts only if nothing else can be judged."""
    results = [result for result in map(study.method, study.methods) if _is_judged(result, sample)]
    own = [result.elements["chrom"][elements_in(result, sample)].unique() for result in results if not result.imported]
    return [name for names in own for name in names] or list(study.record.chromosomes)


def _is_judged(result: MethodResult, sample: str) -> bool:
    return result.on_panel or not result.samples or sample in result.samples


def scored_crispr(study: Study, crispr: pd.DataFrame, sample: str | None, ledger: Ledger) -> pd.DataFrame:
    """The pairs that the study can be judged on, with `sample`, `tpm` and a column "score.NAME" for each method."""
    covered = crispr[crispr["chrom"].isin(list(study.record.chromosomes))]
    own, sample = _one_cell_type(study, covered, sample)
    pairs = own[own["chrom"].isin(_chromosomes_of(study, sample))]
    dropped = {
        "on a chromosome that the study does not cover": len(crispr) - len(covered),
        "of another cell type": len(covered) - len(own),
        "on a chromosome without elements in this cell type": len(own) - len(pairs),
    }
    ledger.count("CRISPR pairs for the benchmark", len(crispr), dropped)
    pairs = pairs.reset_index(drop=True)
    pairs = pairs.assign(sample=sample, tpm=expression_in(study, sample)[pairs["gene_row"]])
    for result in map(study.method, study.methods):
        if _is_judged(result, sample):
            pairs[f"score.{result.name}"] = _scores(result, pairs, sample, study.genes)
        elif len(pairs):
            ledger.notice(
                f"{result.name} is not benchmarked: the CRISPR pairs are of '{sample or 'no named cell type'}', and it "
                f"has {listed(result.samples)}. If one of those is the same cell type, name it as the sample."
            )
    return pairs


class Benchmark:
    """`pairs` is what `scored_crispr` returns."""

    def __init__(self, study: Study, pairs: pd.DataFrame) -> None:
        self.study, self.pairs = study, pairs
        self.labels = pairs["regulated"].to_numpy()
        self.sample: str = pairs["sample"].iloc[0] if len(pairs) else ""
        self.methods = [name for name in study.methods if f"score.{name}" in pairs]
        self.scores = {name: pairs[f"score.{name}"].to_numpy() for name in self.methods}
        self.scores[BASELINE] = -pairs["distance"].to_numpy(float)

    @cached_property
    def _by_pair(self) -> pd.DataFrame:
        return pr.resampled_areas(self.labels, self.scores)

    @cached_property
    def _by_gene(self) -> pd.DataFrame:
        return pr.resampled_areas(self.labels, self.scores, self.pairs["gene_row"].to_numpy())

    def table(self, by_gene: bool = False, against: str = BASELINE) -> pd.DataFrame:
        """A row a method. The difference from `against` is measured on the same resamples."""
        areas, rows = self._by_gene if by_gene else self._by_pair, []
        reference = pr.auprc(self.labels, self.scores[against])
        for name, scores in self.scores.items():
            area, gaps = pr.auprc(self.labels, scores), (areas[name] - areas[against]).to_numpy()
            difference = (area - reference, *pr.interval(gaps), pr.difference_p(gaps))
            measured = (area, *pr.interval(areas[name].to_numpy()), pr.precision_at(self.labels, scores)[0])
            rows.append((name, *measured, *((np.nan,) * 4 if name == against else difference)))
        columns = ["method", "auprc", "lower", "upper", "precision_at_70"]
        columns += ["difference", "difference_lower", "difference_upper", "difference_p"]
        return pd.DataFrame(rows, columns=columns).assign(pairs=len(self.labels), regulated=self.labels.sum())

    def curves(self) -> pd.DataFrame:
        """Each method's points, but for the lowest score, which the pairs that it did not score share."""
        curves = [
            pr.Ranking(self.labels, scores).curve().iloc[:-1].assign(method=name)
            for name, scores in self.scores.items()
        ]
        return pd.concat(curves, ignore_index=True)

    def by_expression(self) -> pd.DataFrame:
        """The areas over the pairs whose gene is above each level."""
        rows = []
        for least in TPM_CUTOFFS:
            kept = self.pairs["tpm"].to_numpy() > least
            labels = self.labels[kept]
            for name, scores in self.scores.items() if labels.any() else ():
                rows.append((name, least, pr.auprc(labels, scores[kept]), len(labels), labels.sum()))
        return pd.DataFrame(rows, columns=["method", "above_tpm", "auprc", "pairs", "regulated"])

    def at_threshold(self, method: str, cutoffs: Mapping[str, float] | None = None) -> dict[str, float]:
        """How many tested pairs a method calls, how many of those are regulated, and its precision and recall."""
        result = self.study.method(method)
        matches = _matches(result, result.pairs, _candidates(result, self.pairs, self.sample, self.study.genes))
        called = np.unique(matches["tested"][result.called(matches, cutoffs)])
        hits = int(self.labels[called].sum())
        precision, recall = hits / (len(called) or np.nan), hits / (self.labels.sum() or np.nan)
        return {"called": len(called), "verified": hits, "precision": precision, "recall": recall}

    def verified_by_rank(self) -> pd.DataFrame:
        """For each method, the ranks at which it gains a regulated pair, and its last rank."""
        regulated, parts = self.pairs[self.labels], []
        for result in map(self.study.method, self.methods):
            links = ranked(result, self.sample, "enhancer").rename_axis("rank").reset_index()
            found = links.merge(candidate_pairs(regulated, result.elements, self.study.genes))
            ranks = np.sort(found.groupby("tested")["rank"].min().to_numpy(np.int64)) + 1
            verified = np.r_[np.arange(1, len(ranks) + 1), len(ranks)]
            parts.append(pd.DataFrame({"method": result.name, "top": np.r_[ranks, len(links)], "verified": verified}))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["method", "top", "verified"])


def benchmark(study: Study, source: CrisprSource | None = None, ledger: Ledger | None = None) -> Benchmark:
    """Against a file of CRISPR pairs, or by default the study's own. `ledger` learns what was left out."""
    ledger = ledger or Ledger()
    pairs = study.table("evidence.benchmark")
    if source is not None:
        crispr = load_crispr(source, study.genome, study.genes, list(study.record.chromosomes), ledger)
        pairs = scored_crispr(study, crispr, source.sample, ledger)
    if pairs is None:
        raise InputError(f"{study.folder}: has no CRISPR pairs. Give a file with --crispr.")
    if not pairs["regulated"].any():
        lost = [f"{count:,} × {why}" for account in ledger.accounts for why, count in account.dropped.items()]
        raise InputError(
            f"{source.file if source else study.folder}: no regulated CRISPR pair lies on the study's genes and "
            f"chromosomes{' (' + '; '.join(lost) + ')' if lost else ''}, so there is nothing to measure."
        )
    return Benchmark(study, pairs)
