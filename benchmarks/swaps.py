"""How often `check` points out swapped labels, with every two samples of a study swapped in turn.

python benchmarks/swaps.py STUDY.toml
"""

import itertools
import sys
from pathlib import Path

import numpy as np

from cislink.core.inputs.sample_labels import assay_agreement, mislabelled
from cislink.core.methods.context import Context
from cislink.core.methods.registry import METHOD_NAMES
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers


def main() -> None:
    context = Context(StudyFile(Path(sys.argv[1]), METHOD_NAMES).settings, Workers())
    panel = context.panel
    scores = panel.accessibility[:, panel.samples["tested"].to_numpy()]
    agreement = assay_agreement(panel.elements, scores, context.genes.table, panel.expression)
    if agreement is None:
        sys.exit("Too few genes vary and have elements near them.")
    caught = []
    for one, other in itertools.combinations(range(len(agreement)), 2):
        order = np.arange(len(agreement))
        order[[one, other]] = other, one
        caught.append([one, other] in mislabelled(agreement[:, order]))
    print(f"{len(mislabelled(agreement))} pairs doubted as given; {np.mean(caught):.0%} of {len(caught)} swaps found")


if __name__ == "__main__":
    main()
