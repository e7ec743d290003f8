import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cislink import InputError
from cislink.core import limits
from cislink.core.chromosomes import Chromosomes
from cislink.core.study.search import Region, Search

GENES = {
    "gene": ["GATA1", "GATA2", "GATAD2A", "dl", "Dl", "Y_RNA", "Y_RNA", "RP11-34P13.7", "NA"],
    "gene_id": ["ENSG00000102145.15", *[None] * 8],
}
SEARCH = Search(pd.DataFrame(GENES, dtype="str"), Chromosomes(["chr1", "chr22", "chrM", "scaffold_12"]))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (" gata1 ", [0]),
        ("ensg00000102145", [0]),
        ("ENSG00000102145.3", [0]),
        ("Dl", [4]),
        ("DL", [3, 4]),
        ("Y_RNA", [5, 6]),
        ("RP11-34P13.7", [7]),
        ("RP11-34P13", []),
        ("NA", [8]),
        ("nan", []),
        ("GATA.*", []),
        ("", []),
    ],
)
def test_genes(text, rows):
    assert SEARCH.gene_rows(text).tolist() == rows


@pytest.mark.parametrize(
    "text",
    [
        "chr22:37,500,000-37,900,000",
        "22:37.5M-37.9M",
        "CHR22 : 37.5–37.9 Mb",
        "chr22:37500kb..37900kb",
        "chr22\t37500000\t37900000",
        "chr22_37500000_37900000",
        "chr22:37900000-37500000",
    ],
)
def test_spellings_of_one_region(text):
    assert SEARCH.region(text) == Region("chr22", 37_500_000, 37_900_000)


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("MT", Region("chrM", 0, limits.POSITION)),
        ("chr1:500", Region("chr1", 499, 500)),
        ("scaffold_12:5-9", Region("scaffold_12", 5, 9)),
        ("chr1_KI270706v1_random:100-200", None),
        ("chr1:abc:100", None),
        ("chr9:100-200", None),
        ("GATA1", None),
    ],
)
def test_other_regions(text, region):
    assert SEARCH.region(text) == region


def test_suggestions_and_slips():
    assert SEARCH.suggestions("gat") == ["GATA1", "GATA2", "GATAD2A"]
    assert SEARCH.suggestions("ENSG000001") == ["GATA1"]
    with pytest.raises(InputError, match="no gene 'GTAA1'. Did you mean GATA1"):
        SEARCH.require_gene("GTAA1")


@given(st.text(max_size=20) | st.text("0123456789,.:-_ kM", max_size=30).map("chr1:".__add__))
def test_any_text_is_a_sound_region_or_none(text):
    region = SEARCH.region(text)
    assert region is None or 0 <= region.start < region.end
    assert set(SEARCH.suggestions(text) + SEARCH.near_matches(text)) <= set(GENES["gene"])


@pytest.mark.parametrize("all_pairs", [False, True])
def test_a_gene_or_region_has_the_full_runs_scores(demo, all_pairs):
    def ordered(links):
        return links.sort_values(["chrom", "start", "gene"], ignore_index=True)

    every, gene = demo.links("capp", all_pairs=all_pairs), demo.links("capp")["gene"].iloc[40]
    for query, rows in [
        ({"gene": gene.lower()}, "gene == @gene"),
        ({"region": "2:3M-9M"}, "chrom == 'chr2' and end > 3e6 and start < 9e6"),
    ]:
        found = demo.links("capp", all_pairs=all_pairs, **query)
        assert len(found)
        pd.testing.assert_frame_equal(ordered(found), ordered(every.query(rows)))
