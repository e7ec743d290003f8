"""Groups and replicates proposed from names, and settings typed on the page."""

import pytest

from cislink.core.drafts.contents import Contents, Entry
from cislink.core.drafts.design import propose_groups, propose_pairs, propose_samples
from cislink.core.drafts.settings_form import chosen_settings, forms
from cislink.core.io.readers.recognise import Recognised, Role
from cislink.core.methods.registry import METHOD_NAMES, method_named


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        ("ctrl_1 ctrl_2 dex_1 dex_2", "ctrl ctrl dex dex"),
        ("WT1 WT2 KO1 KO2", "WT WT KO KO"),
        ("D1_ctrl D1_dex D2_ctrl D2_dex", "ctrl dex ctrl dex"),
        ("day0_A day0_B day0_C day7_A day7_B day7_C", "day0 day0 day0 day7 day7 day7"),
        ("CD4 CD8 GMP-A GMP-B Ery", ""),
        ("S01 S02 S03 S04", ""),
        ("ctrl_1 ctrl_2 dex_1", ""),
    ],
)
def test_groups_are_proposed_only_where_every_name_has_one(names, groups):
    assert list(propose_groups(names.split()).values()) == groups.split()


@pytest.mark.parametrize(
    ("names", "samples"),
    [
        ("a_rep1 a_rep2 b_R1 b.r2 c", "a a b b c"),
        ("WT_REP1.mLb.clN.sorted.bam WT_REP2.mLb.clN.sorted.bam", "WT WT"),
        ("S01_REP1 S02_REP1", "S01_REP1 S02_REP1"),
        ("Donor1 Donor2 liver1 liver2", "Donor1 Donor2 liver1 liver2"),
    ],
)
def test_only_names_that_say_so_are_replicates(names, samples):
    assert list(propose_samples(names.split()).values()) == samples.split()


def test_a_name_that_mentions_one_sample_is_its_replicate():
    names = ["Donor1_P1_Rep1", "Donor2_P10_Rep1", "P1_P2", "x_1"]
    assert propose_pairs(names, ["P1", "P2", "1"]) == {"Donor1_P1_Rep1": "P1"}


def test_typed_settings_take_their_types_and_every_method_has_its_own():
    typed = {
        "capp": {"fdr": "0.05", "min_samples": "3", "min_contact": "", "unknown": "1"},
        "calibrated": {"covariates": "donor, sex"},
        "abc": {"window": "1,000,000", "include_tss": "false", "gamma": "0,9", "quantile_reference": "removed.txt"},
    }
    assert chosen_settings(Contents(settings=typed)) == {
        "capp": {"fdr": 0.05, "min_samples": 3},
        "calibrated": {"covariates": ["donor", "sex"]},
        "abc": {"window": 1_000_000, "include_tss": False, "gamma": "0,9"},
    }
    shown = forms(Contents())
    for name in METHOD_NAMES:
        keys = {setting.key for setting in shown[name].settings} if name in shown else set()
        assert set(method_named(name).options.model_fields) - keys <= ({"window"} if name == "learned" else set())


@pytest.mark.parametrize(("role", "key"), [(Role.GWAS, "weights"), (Role.EQTL, "sample")])
def test_the_page_offers_the_settings_that_messages_about_variants_ask_for(role, key):
    entry = Entry(name="v.bed", path="v.bed", size=1, recognised=Recognised(role, "BED"), role=role)
    table = f"{role}/v.bed"
    assert chosen_settings(Contents(files=[entry], settings={table: {key: "5"}})) == {table: {key: "5"}}
