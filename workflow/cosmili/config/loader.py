"""YAML as people mean it: names stay as typed, and no file can exhaust the machine."""

import re
from typing import Any

import yaml

MAX_DEPTH, MAX_VALUES = 40, 3_000_000
TEXT, MERGE, DATE = (f"tag:yaml.org,2002:{kind}" for kind in ("str", "merge", "timestamp"))


class ConfigLoader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        # The number of values in each finished node, and its height, with aliases written out.
        self._extents: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark, is_alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)
        if self._depth > MAX_DEPTH:
            raise _fault(f"it is nested over {MAX_DEPTH} levels deep", mark)
        self._depth += 1
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            _keep_as_typed(node)
            self._extents[node] = self._extent(node)
        elif node not in self._extents:
            raise _fault("an alias stands within the value that it names", mark)
        values, height = self._extents[node]
        if height > MAX_DEPTH:
            raise _fault(f"it is nested over {MAX_DEPTH} levels deep", mark)
        if values > MAX_VALUES:
            raise _fault(f"with its aliases written out, it has over {MAX_VALUES:,} values", mark)
        return node

    def _extent(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return 1, 0
        is_mapping = isinstance(node, yaml.MappingNode)
        children = [each for pair in node.value for each in pair] if is_mapping else node.value
        values, heights = zip((1, 0), *(self._extents[child] for child in children), strict=True)
        return sum(values), 1 + max(heights)


def _keep_as_typed(node: yaml.Node) -> None:
    """Keeps as text what YAML would misread: 010 as 8, 1:5 as 65, and the keys 1.10 and `no`."""
    if isinstance(node, yaml.ScalarNode):
        if node.tag == DATE or re.fullmatch(r"[-+]?(0[\d_]+|[\d_]+:[\d:.]+)", node.value):
            node.tag = TEXT
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault("a key must be one name", key.start_mark)
            if key.value in seen:  # YAML would silently keep the last
                raise _fault(f"'{key.value}' is given twice", key.start_mark)
            seen.add(key.value)
            key.tag = key.tag if key.tag == MERGE else TEXT
            if key.value.lower() == "name" and value.tag.endswith((":int", ":float", ":bool")):
                value.tag = TEXT


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(None, None, problem, mark)
