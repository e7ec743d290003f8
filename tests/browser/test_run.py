"""The Run page, as a visitor uses it."""

import os
import subprocess

import pandas as pd
import pytest

import cislink

BREAST = {
    "breast/atac_log2.tsv.gz": "accessibility",
    "breast/rna_log2.tsv.gz": "expression",
    "hg38/CollapsedGeneBounds.hg38.bed": "genes",
    "hg38/arrowhead_domains.bedpe": "domains",
    "hg38/K562.chr22.hic": "contacts",
}
DROP = """([name, text, repeats]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text.repeat(repeats)], name));
    document.querySelector('.run-drop').dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));
}"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


@pytest.fixture
def page(visitor, serve, demo, home):
    visitor.page.set_default_timeout(60_000)
    visitor.open(serve(demo.folder, env=os.environ | {"CISLINK_STUDIES": str(home)}) + "/run")
    return visitor.page


def roles(page):
    menus = page.locator("select[data-run=role]").all()
    return {menu.get_attribute("data-name"): menu.input_value() for menu in menus}


def processes():
    """Each process's group and command."""
    rows = subprocess.run(["ps", "-Aww", "-o", "pgid=,args="], capture_output=True, text=True, check=True).stdout
    return [row.split(maxsplit=1) for row in rows.splitlines()]


def test_breast_files_run_through_a_cancel_and_a_reload_to_the_command_lines_links(
    visitor, page, data, home, cli, tmp_path
):
    with page.expect_file_chooser() as choosing:
        page.get_by_text("Choose files").click()
    choosing.value.set_files([data / file for file in BREAST])
    page.get_by_text("41 of 44").wait_for()
    visitor.settle()
    assert roles(page) == {file.split("/")[1]: role for file, role in BREAST.items()}
    assert "TCGA-3C-AALJ-01A" in visitor.text(".run-preview")
    assert page.is_disabled("[data-run=start]")
    for name in "atac_log2.tsv.gz", "rna_log2.tsv.gz":
        assert page.input_value(f"select[data-run=detail][data-name='{name}']") == "log2"
        visitor.click(f"button[data-run=detail][data-name='{name}']")
    page.get_by_label("Name", exact=True).fill("Breast")

    draft = visitor.query["draft"]
    page.click("[data-run=start]")
    page.get_by_text("Cancel the run").wait_for()
    page.reload()
    page.wait_for_selector("#run-progress .run-step.done")
    (group,) = {group for group, command in processes() if draft in command}
    assert list(home.rglob(".results.partial"))
    page.get_by_text("Cancel the run").click()
    page.get_by_text("The run was cancelled").wait_for()
    assert [command for each, command in processes() if each == group and "defunct" not in command] == []
    assert [path.name for path in home.iterdir()] == [".drafts"]
    left = {path.name for path in (home / ".drafts" / draft).rglob("*")}
    assert left == {"draft.json", "check.json", "run.json", "inputs", *(file.split("/")[1] for file in BREAST)}

    for method in "calibrated", "nearest":
        page.click(f"[data-run=method][data-name={method}]")
        page.wait_for_selector(f"[data-name={method}][aria-checked=false]")
    page.click("[data-run=start]")
    page.get_by_text("Cancel the run").wait_for()
    page.reload()
    page.get_by_text("Your results are ready").wait_for()
    assert str(home / "breast" / "results") in visitor.text("#run-progress")
    with page.expect_download() as saving:
        page.get_by_text("Download study.toml").click()
    assert saving.value.path().read_text().count('_scale = "log2"') == 2

    assert cli("run", data / "breast" / "capp.toml", "--out", tmp_path / "typed").returncode == 0
    expected = cislink.open(tmp_path / "typed").links()
    pd.testing.assert_frame_equal(cislink.open(home / "breast" / "results").links(), expected)
    page.get_by_text("Open the results").click()
    page.locator("#headline").get_by_text(f"{len(expected):,}", exact=True).wait_for()
    assert visitor.query == {"study": "breast"}
    assert page.locator("select[data-key=study] option").count() == 2


def test_dropped_files_stay_text_can_be_corrected_and_wait_for_the_visitor(visitor, page, home):
    name, row = "<img src=x>.bed", "chr1\t100\t600\n"
    page.evaluate(DROP, [name, row, 3_000_000])  # more than one piece
    page.get_by_text("Still needed: a gene annotation").wait_for()
    page.evaluate(DROP, ["z.bed", row, 2])
    page.wait_for_selector("[data-name='z.bed']")
    draft = visitor.query["draft"]
    assert max(file.stat().st_size for file in (home / ".drafts" / draft / "inputs").iterdir()) == len(row) * 3_000_000
    assert name in visitor.text("#run-files")

    page.get_by_label(f"Role of {name}").select_option("blocklist")
    visitor.settle()
    visitor.click("nav a[data-go='/samples?']")
    page.click("nav a[data-go='/run?']")
    page.wait_for_selector("[data-name='z.bed']")
    assert (visitor.query["draft"], roles(page)) == (draft, {name: "blocklist", "z.bed": "elements"})
    page.get_by_label(f"Remove {name}").click()
    page.get_by_text("1 file.").wait_for()
    assert roles(page) == {"z.bed": "elements"}

    page.get_by_label("Or give a path").fill("peaks.bed")
    page.keyboard.press("Enter")
    page.get_by_text("peaks.bed: is not a whole path").wait_for()
    page.once("dialog", lambda question: question.accept())
    page.get_by_text("Discard this draft").click()
    page.get_by_text("What to bring").wait_for()
    assert not (home / ".drafts" / draft).exists()
