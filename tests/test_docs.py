"""The manual against the product: its links, its names, and its examples."""

import re
import typing
from pathlib import Path

import pytest
import typer.main

from cislink.cli import commands
from cislink.components.widgets.terms import GLOSSARY
from cislink.core.methods.registry import METHOD_NAMES, method_named
from cislink.core.schema import LINK_COLUMNS
from cislink.core.settings import Settings, StudySettings
from cislink.core.version import VERSION

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())


def anchors(text):
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", text)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked.read_text(encoding="utf-8")), anchor
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[ROOT / "README.md"]


def test_the_link_table_is_described_as_the_schema_has_it():
    for name, column in LINK_COLUMNS.items():
        assert f"| `{name}` | {column.meaning} |" in PAGES[ROOT / "docs" / "outputs.md"]


def test_the_glossary_is_the_dashboards():
    page = PAGES[ROOT / "docs" / "glossary.md"]
    entries = [" ".join(paragraph.split()) for paragraph in page.split("\n\n")[1:]]
    assert entries == [f"**{word}**: {meaning}" for word, meaning in GLOSSARY.items()]


def test_the_changelog_begins_with_this_version():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert re.search(r"(?m)^## (.+)", changelog)[1] == VERSION


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return {key for name, field in annotation.model_fields.items() for key in {name} | keys_of(field.annotation)}
    return {key for part in typing.get_args(annotation) for key in keys_of(part)}


def test_every_setting_is_documented():
    keys = keys_of(StudySettings).union(*(keys_of(method_named(name).options) for name in METHOD_NAMES))
    assert len(keys) > 60
    assert sorted(key for key in keys if not re.search(rf"[`\[.]{key}[`\] ]|\b{key} =", MANUAL)) == []


def test_the_manual_shows_every_command_and_only_real_options():
    known = typer.main.get_command(commands).commands
    shown = re.findall(
        r"(?m)(?:^|`)cislink ([a-z][a-z-]+)([^`\n]*)", "\n".join(re.findall(r"(?s)```.*?```|`.*?`", MANUAL))
    )
    assert {name for name, _ in shown} == set(known)
    for name, rest in shown:
        options = {flag for option in known[name].params for flag in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= options | {"--help"}, f"cislink {name}{rest}"


def test_the_python_example_runs(demo_inputs, tmp_path, monkeypatch):
    (tmp_path / "demo").mkdir()
    for entry in demo_inputs.iterdir():
        (tmp_path / "demo" / entry.name).symlink_to(entry)
    monkeypatch.chdir(tmp_path)
    made = {}
    exec(re.search(r"(?s)```python\n(.*?)```", PAGES[ROOT / "docs" / "python.md"])[1], made)
    assert all(0 < len(made[name]) < len(made["links"]) for name in ("active", "near", "strict"))
    assert not made["tested"]["called"].all()
