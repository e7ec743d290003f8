"""A study's results in a few lines of plain text."""

from collections.abc import Iterable

import numpy as np

from cislink.core.analysis.links import Links
from cislink.core.analysis.trust import trust_of
from cislink.core.errors import listed
from cislink.core.ledger import Account
from cislink.core.numbers import counted
from cislink.core.study.study import Study


def why_no_links(links: Links) -> str:
    """Why the network is empty, and what would fill it."""
    result = links.result
    if result.why_empty:
        return result.why_empty
    passing = np.ones(len(result.pairs), bool)
    for cutoff in result.rule:
        before = int(passing.sum())
        passing &= cutoff.passes(result.pairs, links.cutoffs.get(cutoff.key))
        if not passing.any():
            rule = cutoff.describe(links.cutoffs.get(cutoff.key))
            if before and result.pairs[cutoff.column].isna().all():
                return f"The {cutoff.label_in_sentence} could not be measured in this study, so no pair has {rule}."
            if before:
                return f"{counted(before, 'pair')} came close, but none has {rule}. Loosen that threshold."
            return f"No pair has {rule}, or comes near it. More samples, or more varied ones, would add power."
    return "The method scored no pair that can be a link."


def describe_links(links: Links) -> list[str]:
    if not len(links):
        return [f"no links. {why_no_links(links)}"]
    silencers, genes = int(links.silences.sum()), int(np.count_nonzero(links.gene_degrees))
    own = int(links.self_promoter.sum())
    lines = [
        f"{counted(len(links), 'link')} ({len(links) - silencers:,} enhancer, {silencers:,} silencer) "
        f"from {counted(len(links.linked_elements), 'element')} to {counted(genes, 'gene')}"
        + (f"; {own:,} {'is' if own == 1 else 'are'} a gene's own promoter." if own else ".")
    ]
    if any(cutoff.column == "contact" for cutoff in links.result.rule) and (
        unmeasured := int(np.isnan(links.column("contact")).sum())
    ):
        lines.append(f"Contact is not measured for {counted(unmeasured, 'link')}.")
    for trust in trust_of(links):
        lines.append(trust.sentence)
        if trust.suggests_copy_number:
            lines.append(f"With genes 5 to 20 Mb away, {trust.far:,.0f} pass, which points to copy number.")
    return lines


def describe_study(study: Study) -> list[str]:
    lines = [study.name + " (simulated data)" * study.simulated]
    for result in map(study.method, study.methods):
        first, *rest = describe_links(Links(result))
        tested = result.pairs_tested
        lines += [f"{result.name}: " + (f"{tested:,} pairs tested, " if tested else "") + first]
        lines += [f"  {line}" for line in rest]
    return lines + [f"Note: {notice}" for notice in study.record.notices]


def describe_dropped(account: Account, most_names: int, ellipsis: str) -> list[str]:
    lines = []
    for reason, count in account.dropped.items():
        names = account.names.get(reason, [])[:most_names]
        examples = f" ({listed(names)}{f', {ellipsis}' * (count > len(names))})" if names else ""
        lines.append(f"{count:,}: {reason}{examples}")
    return lines


def describe_accounts(accounts: Iterable[Account]) -> list[str]:
    lines = []
    for account in accounts:
        lines.append(
            f"{account.what}: {account.kept:,} of {account.given:,} kept ({account.kept / max(account.given, 1):.0%})"
        )
        lines += [f"  {line}" for line in describe_dropped(account, 5, "...")]
    return lines
