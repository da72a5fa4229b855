"""The public API as `help()` and a type checker see it."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from conftest import made_up_texts, write
from test_docs import PAGES, ROOT, examples

import vecsearch
from vecsearch import Document, Index, cluster, deduplicate, errors, read, server
from vecsearch.cli import main, terminal
from vecsearch.sklearn import SentenceVectorizer


def public_functions():
    exports = [getattr(vecsearch, name) for name in vecsearch.__all__]
    for item in [*exports, server.create_app, server.serve, SentenceVectorizer]:
        if inspect.isfunction(item):
            yield item
        elif inspect.isclass(item) and item.__module__.startswith("vecsearch"):
            for name, member in vars(item).items():
                member = getattr(member, "fget", None) or getattr(member, "func", member)
                member = getattr(member, "__func__", member)
                is_internal = name[0] == "_" or (item is vecsearch.Source and name != "texts")
                if (
                    inspect.isfunction(member)
                    and not is_internal
                    and "vecsearch" in member.__module__
                ):
                    yield member


@pytest.mark.parametrize("function", list(public_functions()), ids=lambda f: f.__qualname__)
def test_help_shows_real_options(function):
    signature = inspect.signature(function)
    assert inspect.getdoc(function)
    assert not re.search(
        r"\bAny\b", str(inspect.unwrap(function).__annotations__).replace("typing.Any, ...", "")
    )
    for name, parameter in signature.parameters.items():
        assert parameter.kind != parameter.VAR_KEYWORD
        assert name in ("self", "cls") or parameter.annotation is not parameter.empty


def test_the_docs_examples_type_check():
    blocks = [code for page in PAGES for language, code in examples(page) if language == "python"]
    for number, code in enumerate(blocks):
        write(f"example_{number}.py", code)
    write("wrong.py", "import vecsearch\nvecsearch.deduplicate(['a'], threshold='high')\n")
    files = [str(path.absolute()) for path in Path().glob("*.py")]
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--follow-imports=silent",
        "--no-error-summary",
        *files,
    ]
    faults = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert len(blocks) > 5
    assert [fault for fault in faults if "wrong.py" not in fault] == []
    assert "threshold" in faults[0]


def test_options_agree_between_the_forms_of_a_call():
    def options(function):
        return {
            p.name
            for p in inspect.signature(function).parameters.values()
            if p.kind == p.KEYWORD_ONLY
            and p.name not in ("text", "id", "vector", "vectors")  # those are input
        }

    for search in (Index.search, Index.search_many, Index.search_like):
        assert options(search) == set(vecsearch.SearchOptions.__annotations__)
    assert options(vecsearch.train) == set(vecsearch.TrainingOptions.__annotations__)
    assert options(deduplicate) < options(vecsearch.deduplicate_files) < options(Index.deduplicate)


def test_a_mistyped_option_lists_the_real_ones(index):
    with pytest.raises(errors.UsageError, match="min_score"):
        index.search("text", minscore=0.5)


@pytest.mark.parametrize("column", ["encoder", "documents", "wv"])
def test_a_frames_columns_are_only_columns(column):
    frame = pd.DataFrame({"text": ["a cat", "A CAT", "steam train"], column: [1, 2, 3]})
    assert len(cluster(frame, 2).clusters) == 2
    assert deduplicate(["a cat"], against=frame).kept == []


def test_an_index_brings_its_own_model(tiny):
    texts = made_up_texts(40)
    with Index.create("index", [*texts, texts[0] + " " + texts[0]], model=tiny) as index:
        own = deduplicate(list(index), model=tiny, guards=False, threshold=0.5)
        assert own.duplicates != deduplicate(list(index), guards=False, threshold=0.5).duplicates
        for result in (
            deduplicate(index, guards=False, threshold=0.5),
            deduplicate(index.documents(), guards=False, threshold=0.5),
            index.deduplicate(guards=False, threshold=0.5).result,
        ):
            assert result.duplicates == own.duplicates
        assert cluster(index, 2).encoder is index.encoder


def test_python_is_told_of_parameters_and_the_command_line_of_flags(cli, index):
    write("t.csv", "1,2\n3,4\n")
    with pytest.raises(errors.InputError, match="`header=False`"):
        list(read("t.csv"))
    assert "--text, or use --no-header, or --format lines" in cli.error("build", "i", "t.csv")
    with pytest.raises(errors.InputError, match="`id=`"):
        index.update([Document("no id")])


def test_the_library_names_no_flag_and_each_parameter_has_one():
    flags = {flag for command in main.commands.values() for p in command.params for flag in p.opts}
    package = Path(vecsearch.__file__).parent
    paths = [path for path in package.rglob("*.py") if "cli" not in path.relative_to(package).parts]
    source = re.sub(r'""".*?"""', "", "".join(map(Path.read_text, paths)), flags=re.DOTALL)
    assert not flags & set(re.findall(r"--[a-z-]+", source))
    named = re.findall(r"`[a-z_]+=[\w\"-]*`", source.replace("\\", ""))
    assert len(named) > 20
    assert {terminal.with_flags(name).split()[0] for name in named} <= flags
