"""The names and numbers in the lesson's text, by step. data/lesson.toml has the sentences."""

from math import comb

import numpy as np

from cislink.components.pages.lesson.state import by_step
from cislink.components.view import View
from cislink.core.analysis.lesson.examples import FEW, Examples, real_example
from cislink.core.analysis.lesson.power import DEFAULTS, SAMPLE_COUNTS, power_curve, rank_test
from cislink.core.analysis.trust import trust_of
from cislink.core.numbers import count, decimal, length, share
from cislink.core.schema import ELEMENT_TYPES
from cislink.core.simulate.recipe import preset

Facts = dict[str, object]


def _elements(examples: Examples) -> Facts:
    (elements, samples), active = examples.states.shape, examples.states.sum(axis=1)
    testable = np.minimum(active, samples - active) >= DEFAULTS.min_samples
    return {
        "elements": count(elements),
        "genes": count(len(examples.study.genes)),
        "samples": samples,
        "lineages": examples.study.panel.samples["group"].nunique(),
        "least": DEFAULTS.min_samples,
        "testable": count(testable.sum()),
        "testable_share": share(testable.mean()),
    }


def _ranks(examples: Examples) -> Facts:
    ways = comb(2 * FEW, FEW)
    return {
        "gene": examples.skipping["gene"],
        "p": decimal(examples.skipping["p_value"]),
        "samples": examples.states.shape[1],
        "few": 2 * FEW,
        "half": FEW,
        "ways": count(ways),
        "smallest_p": decimal(1 / ways),
    }


def _enhancers_false(examples: Examples) -> str:
    return share(1 - examples.significant.query("effect == 'enhancer'")["planted"].mean())


def _fdr(examples: Examples) -> Facts:
    shuffled = examples.enhancer_tests(shuffled=True)
    return {
        "tests": count(len(shuffled)),
        "fdr": share(DEFAULTS.fdr),
        "lucky": count((shuffled["p_value"] <= 0.05).sum()),
        "lucky_fdr": count((shuffled["q_value"] <= DEFAULTS.fdr).sum()),
        "true_fdr": _enhancers_false(examples),
    }


def _nearest(examples: Examples) -> Facts:
    link, nearest = examples.skipping, examples.nearest
    samples = examples.samples_of(nearest)
    return {
        "gene": link["gene"],
        "distance": length(link["distance"]),
        "p": decimal(link["p_value"]),
        "nearest": nearest["gene"],
        "nearest_distance": length(nearest["distance"]),
        "nearest_p": decimal(rank_test(samples["active"].to_numpy(), samples["expression"].to_numpy())[1]),
        "nearest_share": share(examples.share_to_nearest),
        "planted": count(len(examples.truth)),
    }


def _contact(examples: Examples) -> Facts:
    before, after = examples.significant["planted"], examples.called["planted"]
    return {
        "min_contact": f"{DEFAULTS.min_contact:g}",
        "true": count(before.sum()),
        "false": count((~before).sum()),
        "true_removed": count(before.sum() - after.sum()),
        "false_removed": count((~before).sum() - (~after).sum()),
    }


def _silencers(examples: Examples) -> Facts:
    return {
        "up": examples.dual["enhancer"]["gene"],
        "down": examples.dual["silencer"]["gene"],
        "links": count(len(examples.links)),
        "silencer_links": count(examples.links.silences.sum()),
        "duals": count((examples.links.element_types == ELEMENT_TYPES.index("dual")).sum()),
    }


def _lineage(examples: Examples) -> Facts:
    link = examples.lineage_artefact
    samples = examples.samples_of(link)
    active = samples.groupby("group")["active"].sum()
    lineages = active[active > samples.groupby("group").size() / 2]
    return {
        "gene": link["gene"],
        "p": decimal(link["p_value"]),
        "contact": count(link["contact"]),
        "lineage": " or ".join(lineages.index),
        "active": active.sum(),
        "active_inside": lineages.sum(),
        "estimated": share(trust_of(examples.links)[0].fdr),
        "true_fdr": _enhancers_false(examples),
    }


def _abc(examples: Examples) -> Facts:
    link, rivals = examples.outranking, examples.competitors
    ours = rivals[rivals["element"] == link["element"]].iloc[0]
    closer = rivals[~rivals["self_promoter"]].nsmallest(1, "distance").iloc[0]
    return {
        "gene": link["gene"],
        "sample": link["sample"],
        "distance": length(link["distance"]),
        "share": share(ours["share"]),
        "activity": decimal(ours["activity"]),
        "closer_activity": decimal(closer["activity"]),
        "closer_distance": length(closer["distance"]),
    }


def _power(examples: Examples) -> Facts:
    noise = preset("demo").noise
    curve = power_curve(noise).set_index("samples")
    facts: Facts = {"fdr": share(DEFAULTS.fdr), "planted": count(curve["planted"].iloc[0]), "noise": noise}
    for name, place in ("fewest", 0), ("some", 2), ("most", -1):
        row = curve.loc[SAMPLE_COUNTS[place]]
        facts |= {name: row.name, f"{name}_calls": count(row["called"])}
        facts |= {f"{name}_recall": share(row["recall"]), f"{name}_false": share(row["false_share"])}
    return facts


def real_facts(blood: View) -> Facts:
    link, samples = real_example(blood.links), blood.study.panel.samples
    return {
        "samples": len(samples),
        "tested": samples["tested"].sum(),
        "links": count(len(blood.links)),
        "gene": link["gene"],
        "distance": length(link["distance"]),
        "p": decimal(link["p_value"]),
        "estimated": share(trust_of(blood.links)[0].fdr),
    }


FACTS = by_step(_elements, _ranks, _fdr, _nearest, _contact, _silencers, _lineage, _abc, _power)
