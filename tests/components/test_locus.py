import re
from xml.etree import ElementTree

import pandas as pd
import pytest

from cislink.components.figures.evidence_tracks import crispr_track, variant_track
from cislink.components.figures.locus_plot import plot_locus
from cislink.components.figures.printing import printed
from cislink.components.library import Library
from cislink.components.pages.locus.evidence import _crispr_outcome
from cislink.components.pages.locus.page import PAGE
from cislink.components.stack_key import stack_in, stack_text
from cislink.components.view import View, target
from cislink.core.errors import InputError

SECTIONS = {section.name: section for section in PAGE.sections}


def drawn(study, section, **query):
    return SECTIONS[section].draw(View.of(Library([study], read_only=True), target(**query)))


def labels(figure):
    """The first line of each label on the left, from the top."""
    axes = [axis for name, axis in figure["layout"].items() if re.fullmatch(r"yaxis\d+", name)]
    return [re.sub("<br>.*|<.*?>", "", text) for axis in axes for text in axis["ticktext"]]


@pytest.fixture(scope="module")
def link(demo):
    """A distant link of `learned` that scores differently in two samples: the weaker one's row, and the other."""
    links = demo.links("learned", "beta-2").query("distance > 20_000 and distance < 200_000")
    both = links.merge(demo.links("learned", "alpha-1"), on=["start", "gene"], suffixes=("", "_other"))
    return both.loc[(both["score_other"] - both["score"]).idxmax()]


def test_any_name_survives_the_address():
    rows = {"a,b": [], "50%: x|y": ["c:d", "e,%2C"]}
    assert stack_in(stack_text(rows)) == rows


def test_each_stacked_sample_has_its_own_links_and_scores(demo, link):
    figure = plot_locus(demo, link["gene"], method="learned", stack=["beta-2", "alpha-1"])
    points = {
        address: tooltip
        for trace in figure["data"]
        for address, tooltip in zip(trace.get("customdata", []), trace.get("hovertext", []), strict=False)
    }
    for sample, score in ("beta-2", link["score"]), ("alpha-1", link["score_other"]):
        expected = demo.links("learned", sample, gene=link["gene"])
        arcs = [address for address in points if f"sample={sample}&" in address and address.endswith(link["gene"])]
        assert sorted(int(re.search(r":(\d+)-", address)[1]) for address in arcs) == sorted(expected["start"])
        assert f"score {score:.2g}" in next(points[address] for address in arcs if f":{link['start']}-" in address)


def test_the_evidence_is_the_chosen_samples(demo, link):
    query = {"method": "learned", "q": link["gene"], "element": f"{link['chrom']}:{link['start']}-{link['end']}"}
    card = drawn(demo, "evidence", **query, gene=link["gene"], sample="beta-2")
    assert card.title.endswith("in beta-2") and f"Dd('{link['score']:.2g}')" in str(card.content)
    scores = drawn(demo, "score-by-sample", **query, gene=link["gene"]).data.set_index("sample")
    assert list(scores["score"][["beta-2", "alpha-1"]]) == pytest.approx([link["score"], link["score_other"]], rel=1e-3)
    assert scores["score"][~scores["open"]].isna().all() and len(scores) == len(demo.samples)
    saved = drawn(demo, "tracks", **query, sample="beta-2").downloads["tsv"]()
    assert set(saved["sample"]) == {"beta-2"} and link["start"] in set(saved["start"])


def test_a_sample_where_the_gene_is_off_has_no_bar(demo):
    pairs = demo.links("learned", all_pairs=True, region="chr1:0-3M").query("element_class != 'promoter'")
    strong = pairs[(pairs["score"] > 0.2) & pairs["sample"].isin(demo.method("learned").shared_samples)]
    keys = ["chrom", "start", "end", "gene"]
    pair = strong[~strong["called"]].merge(strong.loc[strong["called"], keys]).iloc[0]
    query = {"q": pair["gene"], "gene": pair["gene"], "element": f"{pair['chrom']}:{pair['start']}-{pair['end']}"}
    chart = drawn(demo, "score-by-sample", method="learned", **query)
    row = chart.data.set_index("sample").loc[pair["sample"]]
    assert row["ruled_out"] and row.isna()["score"] and "ruled out" in chart.reading


def test_tracks_are_hidden_and_reordered_and_wrong_names_refused(demo, link):
    options = {"method": "learned", "stack": {"mine": ["beta-2", "alpha-1"], "beta-1": []}}
    usual = labels(plot_locus(demo, link["gene"], **options))
    assert [label for label in usual if label in ("Hi-C", "mine", "beta-1", "Genes")] == [
        "Hi-C",
        "mine",
        "beta-1",
        "Genes",
    ]
    changed = labels(plot_locus(demo, link["gene"], **options, hide=["hic"], order=["genes"]))
    assert changed[0] == "Genes" and "Hi-C" not in changed
    for wrong in {"stack": ["beta-22x"]}, {"hide": ["gense"]}, {"sample": "beta-22x"}, {"region": "nowhere"}:
        with pytest.raises(InputError):
            plot_locus(demo, link["gene"], **wrong)


def test_print_is_180_millimetres_wide_with_text_as_text(demo, link):
    figure = plot_locus(demo, link["gene"], method="learned", stack={"$a$ <b>": ["beta-2"]}, hide=[])
    svg = ElementTree.fromstring(printed(figure, "svg"))
    assert float(svg.get("width").removesuffix("pt")) / 72 * 25.4 == pytest.approx(180)
    assert {link["gene"], "$a$ <b>", "Genes"} <= set(svg.itertext())
    pdf = printed(figure, "pdf")
    assert b"/MediaBox [ 0 0 510.23" in pdf and b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_a_window_ends_with_its_chromosome(blood):
    assert drawn(blood, "tracks", q="chr22:51M-52M").title == "chr22:51,000,000-51,304,566"
    assert drawn(blood, "tracks", q="chr22:1M-2M", at="chr22:51M-52M").title == "chr22:50,304,566-51,304,566"


def test_a_crispr_result_is_given_with_its_cell_type():
    tested = pd.DataFrame({"cell_type": ["K562", "K562", "B"], "regulated": [False, True, False]})
    assert _crispr_outcome(tested) == "did not lower it in B; lowered it in K562"
    assert _crispr_outcome(tested[:0]) == "not tested"


def test_a_crowded_evidence_track_says_how_much_it_shows():
    places = pd.DataFrame({"chrom": "chr1", "start": range(700), "end": range(1, 701), "gene": "A"})
    variants = places.assign(variant=[f"rs{number}" for number in range(700)], trait="height")
    assert [key["name"] for key in variant_track("GWAS", variants).keys] == ["GWAS: 600 of 700 shown"]
    assert not variant_track("GWAS", variants[:600]).keys
    track = crispr_track(places.assign(gene_row=0, regulated=True, cell_type="K562"), 0)
    assert track.keys[-1]["name"] == "CRISPR: 600 of 700 shown"
    assert "lowered <i>A</i> in K562" in str(track.traces)
