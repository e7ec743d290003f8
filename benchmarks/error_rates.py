"""Stated against realised error rates, on simulated panels whose true links are known.

    python benchmarks/error_rates.py [SIMULATIONS]

Each row is a mean over the simulations (20 by default). CAPP runs without its contact filter, since its error
rates are those of the pairs before it.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import cislink
from cislink.core.analysis.links import Links
from cislink.core.analysis.trust import trust_of
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.study_files import simulate
from cislink.core.workers import Workers

KEYS = ["chrom", "start", "end", "gene", "effect"]
SCENARIOS = {
    "lineages": {"copy_number_share": 0},
    "strong lineages": {"copy_number_share": 0, "lineage_effect": 2.5},
    "copy number, 12 Mb": {},
    "copy number, 20 Mb": {"copy_number_length": 20_000_000},
}
METHODS = ["calibrated", "capp"]


def measure(scenario: str, seed: int) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder:
        recipe = replace(preset("demo"), stand_ins=False, **SCENARIOS[scenario])
        toml = simulate(recipe, seed, Path(folder, "inputs"), Workers(1))
        toml.write_text(f"methods = {METHODS}\n" + toml.read_text().partition("[evidence]")[0])
        truth = pd.read_csv(toml.with_name("truth.tsv"), sep="\t")
        study, rows = cislink.run(toml, Path(folder, "results"), jobs=1, cache=False), []
        for method in METHODS:
            links, trust = study.links(method), trust_of(Links(study.method(method)))
            true, pairs = len(links.merge(truth, on=KEYS)), sum(effect.pairs for effect in trust) or np.nan
            rows.append(
                {
                    "scenario": scenario,
                    "method": method,
                    "links": len(links),
                    "recall": true / len(truth),
                    "realised": 1 - true / len(links) if len(links) else 0,
                    "estimated": sum(effect.fdr * effect.pairs for effect in trust) / pairs,
                    "other chromosome": sum(effect.other_chromosome for effect in trust),
                    "far": sum(effect.far for effect in trust),
                    "warned": any(effect.suggests_copy_number for effect in trust),
                }
            )
        return rows


if __name__ == "__main__":
    seeds = range(1, 1 + int(sys.argv[1]) if sys.argv[1:] else 21)
    runs = pd.DataFrame([row for scenario in SCENARIOS for seed in seeds for row in measure(scenario, seed)])
    groups = runs.groupby(["scenario", "method"], sort=False)
    print(groups.mean().assign(standard_error=groups["realised"].sem()).round(3).to_string())
