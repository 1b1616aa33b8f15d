"""Reading a selection of one shard."""

from collections.abc import Iterable
from functools import cache

from cosmili.core.arrays import Array
from cosmili.core.parts import Layout, Parts, missing_part
from cosmili.storage.selections import Selection
from cosmili.storage.shards import Shard


class SelectedShard:
    def __init__(self, selection: Selection) -> None:
        self.shard, self._remake = Shard(selection.path), selection.remake
        self._statistics = {name: Shard(path) for name, path in selection.statistics.items()}
        stored, used = self.shard.layout, [self.shard, *self._statistics.values()]
        self.remade = stored.unstored if self._remake else {}
        shapes = (self.remade or stored.shapes) | {
            name: shard.layout.shape for name, shard in self._statistics.items()
        }
        self.failed = max(shard.attributes["failed"] for shard in used)
        names = selection.kept or [name for name in shapes if name not in selection.dropped]
        if self.shard.attributes["failed"] == self.shard.rows:  # it may not know its parts
            self.layout = stored
        elif absent := [name for name in names if name not in shapes]:
            raise missing_part(absent[0], shapes)
        else:
            self.layout = Layout(shapes).only(names)

    def parts(self, names: Iterable[str], start: int, stop: int) -> Parts:
        """These rows of the named parts, which may be statistics or the textures of remade maps."""
        stored = cache(lambda: self.shard.layout.split(self.shard.read("x", start, stop)))

        def read(name: str) -> Array:
            if name in self._statistics:
                return self._statistics[name].read("x", start, stop)
            if not (self._remake and name in self.remade):
                return stored()[name]
            return self._remake(
                self.shard.read("theta", start, stop), self.shard.seeds(start, stop)
            )

        return {name: read(name) for name in names}
