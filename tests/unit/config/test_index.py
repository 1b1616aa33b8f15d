import json
import re

import pytest

from cosmili.cli.project import init_project
from cosmili.config.index import index_text
from projects import REPOSITORY

SCHEMA = json.loads((REPOSITORY / "config/schema.json").read_text())
INDEX = (REPOSITORY / "config/keys.md").read_text()


def test_the_committed_index_is_current():
    assert index_text(SCHEMA) + "\n" == INDEX, "run `make schema`"


def test_every_section_stands_once_with_all_its_keys():
    pieces = re.split(r"^##+ (.*)\n", INDEX, flags=re.M)
    titles, bodies = pieces[1:-2:2], pieces[2:-2:2]  # without the list of types
    assert len(set(titles)) == len(titles)
    listed = []
    for body in bodies:
        shared = " ".join(re.findall(r"^As under .*", body, re.M))
        keys = re.findall(r"^\| `([^`]+)`", body, re.M) + re.findall(r"`([^`]+)`", shared)
        listed.append(sorted(set(keys) - {"name"}))
    sections = [each for each in (SCHEMA, *SCHEMA["$defs"].values()) if "properties" in each]
    assert sorted(listed) == sorted(sorted(set(each["properties"]) - {"name"}) for each in sections)


def test_a_key_that_the_networks_share_is_described_once():
    assert INDEX.count("| `learning_rate` | number | `0.02` |") == 1


def test_a_key_without_a_description_is_refused():
    schema = SCHEMA | {"properties": {"bare": {"type": "integer"}}}
    with pytest.raises(ValueError, match="'bare' needs a docstring"):
        index_text(schema)


def test_the_links_of_a_new_projects_pages_stay_within_it(tmp_path):
    folder = init_project(tmp_path, "lensing").parent
    pages = {page.name: page.read_text() for page in folder.glob("*.md")}
    linked = {name for text in pages.values() for name in re.findall(r"\]\(([^)#]+)", text)}
    assert linked == pages.keys() == {"README.md", "keys.md"}
