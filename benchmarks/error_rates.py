"""Stated against realised error rates, on simulated panels whose true links are known.

    python benchmarks/error_rates.py [SIMULATIONS]

Each row is a mean over the simulations (20 by default). CAPP's pairs are counted before its contact filter, as its
error rates are, and again after it. Contact in the simulation favours the planted links.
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
    "lineages and copy number": {},
}
CALLS = {
    "calibrated": ("calibrated", {}),
    "CAPP, q <= 0.1": ("capp", {"contact": 0}),
    "CAPP, with contact": ("capp", {}),
}


def measure(scenario: str, seed: int) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder:
        toml = simulate(replace(preset("demo"), **SCENARIOS[scenario]), seed, Path(folder, "inputs"), Workers(1))
        toml.write_text('methods = ["capp", "calibrated"]\n' + toml.read_text().partition("[[cells]]")[0])
        truth = pd.read_csv(toml.with_name("truth.tsv"), sep="\t")
        study, rows = cislink.run(toml, Path(folder, "results"), jobs=1), []
        for name, (method, cutoffs) in CALLS.items():
            links, trust = study.links(method, cutoffs=cutoffs), trust_of(Links(study.method(method), cutoffs))
            true, pairs = len(links.merge(truth, on=KEYS)), sum(each.pairs for each in trust) or np.nan
            rows.append(
                {
                    "scenario": scenario,
                    "calls": name,
                    "links": len(links),
                    "recall": true / len(truth),
                    "realised": 1 - true / len(links) if len(links) else 0,
                    "estimated": sum(each.false_share * each.pairs for each in trust) / pairs,
                    "far share": sum(each.far for each in trust) / pairs,
                    "warned": any(each.suggests_copy_number for each in trust),
                }
            )
        return rows


if __name__ == "__main__":
    seeds = range(1, 1 + int(sys.argv[1]) if sys.argv[1:] else 21)
    found = pd.DataFrame([row for scenario in SCENARIOS for seed in seeds for row in measure(scenario, seed)])
    groups = found.groupby(["scenario", "calls"], sort=False)
    print(groups.mean().assign(standard_error=groups["realised"].sem()).round(3).to_string())
