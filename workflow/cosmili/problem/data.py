"""Which parts of the data are stored, which statistics are computed, and what a method sees."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cosmili.core.errors import InputError
from cosmili.core.parts import Layout, Shape, missing_part, texture_name
from cosmili.simulators.options import MapPart
from cosmili.statistics.base import FieldStatistic, Statistic
from cosmili.statistics.options import TextureOptions
from cosmili.statistics.recipe import Recipe, source_of
from cosmili.statistics.selection import SelectOptions

# Beyond this, a built-in's maps are made again from their seeds instead of being read.
MOST_STORED_VALUES = 250_000_000


@dataclass(frozen=True)
class DataPlan:
    """What happens to a simulator's data between being made and being analysed."""

    given: Mapping[str, Statistic]
    listed: Sequence[str] | None  # as `unstored`, or None if that is left to us
    map_part: MapPart | None
    count: int  # of simulations

    @cached_property
    def statistics(self) -> dict[str, Statistic]:
        """The statistics, each after its source, with what a built-in knows of its map added."""
        found: dict[str, Statistic] = {}

        def add(name: str, waiting: list[str]) -> None:
            if name in waiting:
                raise InputError(f"statistics.{name}: it is computed from itself. Rename it.")
            if (source := source_of(self.given[name])) in self.given:
                add(source, [*waiting, name])
            found[name] = self._completed(self.given[name])

        for name in self.given:
            add(name, [])
        return found

    @cached_property
    def recipe(self) -> Recipe:
        """The recipe that gives all the parts and statistics."""
        return Recipe(statistics=self.statistics)

    @cached_property
    def remade(self) -> Recipe | None:
        """What is stored instead of a built-in's maps, if they are made again when needed."""
        if not (part := self.map_part):
            return None
        many = self.count * Layout.whole(part.shape).size > MOST_STORED_VALUES
        if not (many if self.listed is None else self.listed):
            return None
        texture = self._completed(TextureOptions(name="texture"))
        return Recipe(statistics={texture_name(part.name): texture}, dropped=[part.name])

    @cached_property
    def unstored(self) -> Recipe | None:
        """The recipe whose statistics are stored in place of the parts listed as `unstored`."""
        if self.map_part or not self.listed:
            return None
        made = {n: each for n, each in self.statistics.items() if source_of(each) in self.listed}
        if unused := [name for name in self.listed if name not in map(source_of, made.values())]:
            raise InputError(
                f"unstored: no statistic is of '{unused[0]}', so nothing would be left of it."
            )
        if named := [name for name in self.listed if name in self.statistics]:
            raise InputError(f"unstored: '{named[0]}' is a statistic. List parts of the simulator.")
        return Recipe(statistics=made, dropped=list(self.listed))

    def seen(self, data: Sequence[str] | None) -> Recipe | None:
        """The recipe for a method with this `data` setting, or None for the unchanged data."""
        gone = self.unstored.dropped if self.unstored else []
        if lost := [name for name in data or () if name in gone]:
            raise InputError(f"'{lost[0]}' is not stored. Name a statistic of it.")
        if data:
            return Recipe(statistics=self._needed(data), kept=sorted(set(data)))
        if not self.statistics:
            return None
        dropped = sorted({*gone, *self.cut})
        needed = self._needed(name for name in self.statistics if name not in dropped)
        return Recipe(statistics=needed, dropped=dropped)

    @cached_property
    def cut(self) -> list[str]:
        """The names that a `select` removes from the default data.

        Those are what it is made from, and the other statistics of that part, which would bring
        back the values that it leaves out.
        """
        sources = {name: list(self.recipe.sources(name)) for name in self.statistics}
        selections = {n for n, each in self.statistics.items() if isinstance(each, SelectOptions)}
        own_parts = {sources[name][0] for name in selections}
        uncut = {
            name
            for name, made_from in sources.items()
            if own_parts & {*made_from} and not selections & {name, *made_from}
        }
        return sorted(uncut.union(*(sources[name] for name in selections)))

    def shapes(self, stored: Layout) -> dict[str, Shape | None]:
        """The shapes of all the parts and statistics, or None where only computing one can tell.

        Raises InputError for a statistic that does not suit its part.
        """
        made = self.unstored.statistics if self.unstored else {}
        raw = {n: shape for n, shape in (stored.unstored | stored.shapes).items() if n not in made}
        if taken := [name for name in self.statistics if name in raw]:
            raise InputError(f"statistics.{taken[0]}: a part has that name. Choose another.")
        if absent := [name for name in self.listed or () if name not in raw]:
            raise InputError(f"unstored: {missing_part(absent[0], raw)}")
        return self.recipe.shapes(raw) | stored.shapes

    def _needed(self, names: Iterable[str]) -> dict[str, Statistic]:
        needed = {each for name in names for each in (name, *self.recipe.sources(name))}
        return {name: each for name, each in self.statistics.items() if name in needed}

    def _completed(self, statistic: Statistic) -> Statistic:
        if not (part := self.map_part) or statistic.of not in (None, part.name):
            return statistic
        known: dict[str, object] = {"of": part.name}
        if isinstance(statistic, FieldStatistic):
            known |= {"dimensions": len(part.shape) - 1, "side": part.side, "mask": part.mask}
        missing = {key: value for key, value in known.items() if getattr(statistic, key) is None}
        return statistic.model_copy(update=missing)
