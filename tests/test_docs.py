"""The docs' examples run, their links lead somewhere, and they name the whole interface."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

import vecsearch
from vecsearch.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(bash|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def marked(page):
    trains = re.search(r"import.* KeyedVectors|vecsearch train|--train", str(examples(page)))
    return pytest.param(page, id=page.name, marks=[pytest.mark.gensim] if trains else [])


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if examples(page)])
def test_examples_run(page):
    for folder in ("examples", "docs"):
        shutil.copytree(ROOT / folder, folder)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in examples(page):
        command = ["bash", "-eo", "pipefail"] if language == "bash" else [sys.executable]
        result = subprocess.run(
            [*command, "-c", code], env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{code}\n{result.stderr}"


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)(.+?)\)", page.read_text())
    ]
    assert len(links) > 20
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub("[,?]", "", heading.lower()).replace(" ", "-") for heading in headings
            ], link


def test_the_references_are_complete():
    commands, api = ((ROOT / "docs" / name).read_text() for name in ("commands.md", "python.md"))
    for name, command in main.commands.items():
        options = [p.opts[0] for p in command.params if isinstance(p, click.Option)]
        assert [word for word in [name, *options] if f"`{word}" not in commands] == []
    methods = [name for name in vars(vecsearch.Index) if not name.startswith("_")]
    assert [
        name for name in [*vecsearch.__all__, *methods] if not re.search(rf"[`.]{name}\b", api)
    ] == []


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([a-z_/]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text())
    places = [ROOT, ROOT / "vecsearch", ROOT / "vecsearch/duplicates"]
    assert len(named) > 30
    assert [name for name in named if not any((place / name).exists() for place in places)] == []
