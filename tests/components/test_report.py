import json
import re
from html import unescape

import pytest

import cislink
from cislink.components.report import write_report
from cislink.components.report_markup import without_invitations
from cislink.core.analysis.links import Links
from cislink.core.analysis.methods_text import methods_of
from cislink.core.errors import InputError


def report(study, tmp_path, **options):
    """The report's markup and its figures."""
    write_report(study, tmp_path / "report.html", **options)
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    body, figures = re.search(
        r'<body.*?>(.*?)<script type="application/json" id="figures">(.*?)</script>', text, re.S
    ).groups()
    return unescape(body), json.loads(figures)


def test_a_simulated_study_says_so_on_every_figure(demo, tmp_path):
    body, figures = report(demo, tmp_path)
    assert len(figures) == body.count('class="figure"') > 20
    assert {figure["layout"]["title"]["text"] for figure in figures} == {"Simulated data"}
    assert f"<strong>{len(demo.links('capp')):,}</strong>" in body
    assert all(account["what"] in body for account in demo.manifest["accounts"])
    assert not re.search(r'<select|<input|href="[^#]|Click ', body)


def test_a_locus_has_its_links_and_credits_the_real_data(blood, tmp_path):
    link = blood.links("capp").iloc[0]
    body, figures = report(blood, tmp_path, locus=link["gene"])
    assert f"{link['chrom']}:{link['start']}-{link['end']}" in body
    assert figures[0]["layout"]["meta"]["chrom"] == link["chrom"]
    assert "Corces et al. 2016" in body
    assert "imulated" not in body + json.dumps(figures)


def test_the_method_and_sample_are_those_asked_for(demo, tmp_path):
    sample = demo.method("abc").samples[1]
    gene = demo.links("abc", sample).query("not self_promoter")["gene"].iloc[0]
    body, _ = report(demo, tmp_path, locus=gene, method="abc", sample=sample)
    assert f"<td>{sample}</td>" in body
    assert f"<td>{demo.method('abc').samples[0]}</td>" not in body
    assert 'id="score-parts"' in body


def test_a_learned_link_is_taken_apart_by_abc(demo, tmp_path):
    gene = demo.links("learned").query("not self_promoter")["gene"].iloc[0]
    body, _ = report(demo, tmp_path, locus=gene, method="learned")
    assert 'id="removal"' in body
    assert ", by ABC" in body
    assert f"of the activity × contact that reaches {gene}," in re.sub("<.*?>", "", body)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"locus": "SIMGG1"}, "no gene or region 'SIMGG1'.*Did you mean"),
        ({"locus": " "}, "empty"),
        ({"method": "cap"}, "no method 'cap'"),
        ({"sample": "omega-1"}, "no sample or group 'omega-1'"),
    ],
)
def test_what_the_study_lacks_is_refused(demo, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        write_report(demo, tmp_path / "report.html", **options)
    assert not list(tmp_path.iterdir())


def test_another_kind_of_file_is_not_written_over(demo, tmp_path):
    with pytest.raises(InputError, match="ends in .html"):
        write_report(demo, tmp_path / "study.toml")


def test_methods_follow_the_settings_and_cite_only_what_ran(tiny_study, tmp_path):
    extra = (
        '[capp]\nmin_samples = 3\nfdr = 0.07\nmin_contact = 12\n[[runs]]\nname = "strict"\nmethod = "capp"\nfdr = 0.002'
    )
    study = cislink.run(tiny_study(extra=extra), tmp_path / "results", jobs=1)
    methods = methods_of(study)
    text = dict(methods.paragraphs)
    assert text["Study"].startswith("All data in this study are simulated.")
    assert "active in at least 3 samples" in text["CAPP"]
    assert "q ≤ 0.07 and contact ≥ 12." in text["CAPP"]
    assert "q ≤ 0.002 " in text["strict"]
    cited = [work.short for work in methods.references]
    assert cited == ["Yuan et al. 2025", "Mann and Whitney 1947", "Benjamini and Hochberg 1995"]


def test_every_method_that_ran_has_its_paragraph(demo):
    text = dict(methods_of(demo).paragraphs)
    for result in map(demo.method, demo.methods):
        assert f"This gave {len(Links(result)):,} links" in text[result.title]
        assert "None" not in text[result.title]


def test_only_sentences_about_clicking_go():
    assert without_invitations("12 links. Zoom in to name 3 more genes. It is a part.") == "12 links. It is a part."
    assert without_invitations("Which gene? Drag to move, and click an arc.") == "Which gene?"
