"""A study's results in a few lines of plain text."""

from collections.abc import Iterable

import numpy as np

from cislink.core.analysis.links import Links
from cislink.core.analysis.no_links import why_no_links
from cislink.core.analysis.trust import expected_precision, trust_of
from cislink.core.errors import listed
from cislink.core.ledger import Account
from cislink.core.numbers import counted
from cislink.core.study.study import Study


def describe_links(links: Links) -> list[str]:
    if not len(links):
        return [f"no links. {why_no_links(links)}"]
    silencers, genes = int(links.silences.sum()), int(np.count_nonzero(links.gene_degrees))
    effects = f"{len(links) - silencers:,} enhancer, {silencers:,} silencer"
    tally = f"{counted(len(links), 'link')} ({effects}) from {counted(len(links.linked_elements), 'element')}"
    tally += f" to {counted(genes, 'gene')}"
    if promoters := int(links.self_promoter.sum()):
        tally += f"; {promoters:,} {'is' if promoters == 1 else 'are'} a gene's own promoter"
    lines = [f"{tally}."]
    if any(cutoff.column == "contact" for cutoff in links.result.rule):
        unmeasured = int(np.isnan(links.column("contact")).sum())
        if unmeasured:
            lines.append(f"Contact is not measured for {counted(unmeasured, 'link')}.")
    if not np.isnan(precision := expected_precision(links)):
        lines.append(f"By its own scores, about {precision:.0%} of its links beyond genes' own promoters are true.")
    for trust in trust_of(links):
        lines.append(trust.sentence)
        if trust.suggests_copy_number:
            lines.append(f"With genes 5 to 20 Mb away, {trust.far:,.0f} pass, which points to copy number.")
    return lines


def describe_study(study: Study) -> list[str]:
    lines = [f"{study.name} (simulated data)" if study.simulated else study.name]
    for result in study.results:
        first, *rest = describe_links(Links(result))
        tested = f"{result.pairs_tested:,} pairs tested, " if result.pairs_tested else ""
        lines.append(f"{result.name}: {tested}{first}")
        lines += [f"  {line}" for line in rest]
    return lines + [f"Note: {notice}" for notice in study.record.notices]


def describe_dropped(account: Account, most_names: int, ellipsis: str) -> list[str]:
    lines = []
    for reason, count in account.dropped.items():
        names = account.names.get(reason, [])[:most_names]
        more = f", {ellipsis}" if count > len(names) else ""
        examples = f" ({listed(names)}{more})" if names else ""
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
