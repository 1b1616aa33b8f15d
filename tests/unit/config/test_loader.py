import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmili.cli.run import snakemake_arguments
from cosmili.config.reading import parse_analysis, read_yaml
from cosmili.core.errors import InputError
from cosmili.storage.permissions import check_writable

NAMES = st.from_regex(
    r"0[0-9]{1,3}|[0-9]\.[0-9]0|no|On|1e3|1_0|0x1F|2024-01-[0-9]{2}", fullmatch=True
)


def chain(count, width):
    lines = (f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * width)}]" for i in range(count))
    return "\n".join(["a0: &a0 [1]", *lines])


@given(names=st.lists(NAMES, min_size=1, max_size=5, unique=True))
def test_names_stay_as_typed_and_numbers_are_decimal(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("config") / "c.yaml"
    observations = "".join(
        f"  {name}: {{<<: &o{i} {{values: [010]}}}}\n" for i, name in enumerate(names)
    )
    rest = "parameters: {a: {uniform: [0, 012]}}\nseed: 010\nobservations:\n"
    path.write_text(f"name: {names[0]}\n{rest}{observations}")
    analysis = parse_analysis(read_yaml(path), path.parent)
    assert (analysis.name, list(analysis.observations)) == (names[0], names)
    assert (analysis.seed, analysis.parameters["a"].uniform) == (10, (0, 12))
    assert analysis.observations[names[0]].values == [10]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (chain(12, 9), "with its aliases written out"),
        (chain(2000, 1), "nested over"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested over"),
        ("a: &a [*a]", "an alias stands within"),
        ("? [a, b]\n: 1", "a key must be one name"),
    ],
    ids=["wide", "long", "deep", "circular", "key"],
)
def test_no_config_reaches_snakemake_that_would_exhaust_it(tmp_path, text, message):
    (first := tmp_path / "first.yaml").write_text("name: a")
    (second := tmp_path / "second.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"second.yaml, line \d+: .*{message}"):
        snakemake_arguments(["--configfile", str(first), str(second), "-n"])


@pytest.mark.parametrize("locked", ["results", "results/a", "results/a/logs"])
def test_a_folder_that_cannot_be_written_to_is_named(tmp_path, monkeypatch, locked):
    (folder := tmp_path / locked).mkdir(parents=True)
    check_writable(tmp_path / "results/a")
    # Permissions do not bind root, as whom tests may run.
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder or not mode & os.W_OK)
    with pytest.raises(InputError, match=f"{locked} cannot be written to"):
        check_writable(tmp_path / "results/a")
