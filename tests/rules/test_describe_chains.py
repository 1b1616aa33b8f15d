from warm import WarmProject


def test_names_labels_and_ranges(tmp_path):
    parameters = {
        "a": {"normal": [1, 1], "bounds": [0, None], "label": r"\alpha"},
        "b": {"uniform": [-2, 3]},
        "offset": {"fixed": 1},
    }
    project = WarmProject.start(tmp_path, "linear", parameters=parameters, correlations=None)
    project.run("results/linear/chains/mock/npe.ranges")
    names = project.one("chains/mock/npe.paramnames").read_text().splitlines()
    assert names == ["a\t\\alpha", "b\tb", "total*\t\\mathrm{total}"]
    assert project.one("chains/given/exact.ranges").read_text() == "a\t0.0\tN\nb\t-2.0\t3.0\n"
