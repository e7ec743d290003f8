"""`cislink example`, against a server of this test's own."""

from types import SimpleNamespace

import pytest

import cislink
from cislink import InputError
from cislink.core.analysis.comparison.sides import Comparison, usual_rivals
from cislink.core.examples import download, example
from cislink.core.methods.registry import METHOD_NAMES
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers


def fetch(name, out):
    return download(example(name), out, Workers(1))


@pytest.mark.parametrize("name", ["blood", "k562", "k562-chr22"])
def test_an_example_is_the_shared_study_and_is_fetched_once(data, mirror, tmp_path, name):
    ours, theirs = (StudyFile(toml, METHOD_NAMES) for toml in (fetch(name, tmp_path), data / name / "study.toml"))
    assert [path.name for path in ours.settings.input_files()] == [path.name for path in theirs.settings.input_files()]
    assert len(mirror.asked) == len(example(name).files)
    fetch(name, tmp_path)
    assert len(mirror.asked) == len(example(name).files)
    assert "credit" in " ".join(example(name).describe())


def test_the_chr22_example_runs_and_agrees_with_the_published_abc(mirror, tmp_path):
    toml = fetch("k562-chr22", tmp_path)
    toml.write_text('methods = ["abc"]\n' + toml.read_text().replace("call = true", ""))
    study = cislink.run(toml, tmp_path / "results")
    others = usual_rivals(study, study.method("abc"), "enhancer")
    assert others == ["abc-published", "encode-re2g"]
    counts = Comparison(study, ["abc", others[0]]).counts("links")
    assert counts[0, 0b11] > 0.6 * counts[0].sum()
    with pytest.raises(InputError, match="already has a different study.toml"):
        fetch("k562-chr22", tmp_path)


@pytest.mark.parametrize(
    ("fault", "cause"), [({"damage": b"x"}, "checksum"), ({"failures": [404] * 50}, "could not be fetched")]
)
def test_a_bad_download_leaves_no_file(mirror, tmp_path, monkeypatch, fault, cause):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    vars(mirror).update(fault)
    with pytest.raises(InputError, match=cause):
        fetch("k562", tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
