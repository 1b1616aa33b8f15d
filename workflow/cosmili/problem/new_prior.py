"""Another prior for the posteriors, which may be an earlier chain."""

from typing import Any, Self

import numpy as np
from pydantic import model_validator

from cosmili.core.errors import InputError, naming
from cosmili.core.gaussians import Gaussians
from cosmili.core.prior import Prior
from cosmili.core.prior_blocks import FittedBlock
from cosmili.core.sections import Identifier, Section
from cosmili.problem.parameters import Parameter
from cosmili.problem.prior_section import PriorSection
from cosmili.readers.chains import ChainFiles, ChainSettings, OtherChain


class NewPrior(PriorSection, ChainSettings):
    """Other priors for some parameters, and further constraints."""

    parameters: dict[Identifier, Parameter] = {}
    """Those that get another prior."""
    chain: ChainFiles | None = None
    """An earlier chain, whose density is the prior of all the other parameters that it has."""

    @model_validator(mode="after")
    def _has_chain_if_needed(self) -> Self:
        if not self.chain and (self.rename or self.burn_in):
            raise InputError("rename and burn_in are for a `chain`. Give one.")
        return self

    def with_chain(self, section: PriorSection) -> PriorSection:
        """The prior `section`, with the chain's density for the parameters that the chain has."""
        if not self.chain:
            return section
        source = OtherChain(chain=self.chain, rename=self.rename, burn_in=self.burn_in)
        return ChainPrior(
            **{name: getattr(section, name) for name in PriorSection.model_fields},
            source=source,
            stated=self.names,
        )


class Density(Section):
    """A mixture of Gaussians, in the latent space of the parameters' own priors."""

    names: list[str]
    shares: list[float]
    means: list[list[float]]
    choleskys: list[list[list[float]]]


class ChainPrior(PriorSection):
    """A whole prior, of which a part is fitted to a chain, or is stored as it was fitted."""

    source: OtherChain | None = None
    stated: list[str] = []  # the parameters that keep their own prior, whatever the chain has
    density: Density | None = None

    def build(self) -> Prior:
        if not (density := self.fitted()):
            return super().build()
        correlations = []
        for correlation in self.correlations:
            tied = self.expand(correlation.parameters)
            if not set(tied) & set(density.names):
                correlations.append(correlation)
            elif lacking := [name for name in tied if name not in density.names]:
                raise InputError(f"the chain lacks {lacking[0]}, correlated with one that it has.")
        prior = PriorSection.build(self.model_copy(update={"correlations": correlations}))
        indices = [prior.free_names.index(name) for name in density.names]
        mixture = Gaussians(*map(np.array, (density.shares, density.means, density.choleskys)))
        return prior.with_blocks(
            [FittedBlock(indices, [prior.marginals[i] for i in indices], mixture)]
        )

    def fitted(self) -> Density | None:
        if not self.source:
            return self.density
        from cosmili.problem.chain_density import fit_density  # whose imports few runs need

        prior = self.uncorrelated()
        free = zip(prior.free_names, prior.marginals, strict=True)
        with naming("new_prior.chain"):
            marginals = tuple(each for each in free if each[0] not in self.stated)
            return Density(**fit_density(self.source.model_dump_json(), marginals))

    def self_contained(self) -> PriorSection:
        return ChainPrior(**super().self_contained().model_dump(), density=self.fitted())

    def identity(self) -> list[Any]:
        return [*super().identity(), self.source and self.source.canonical(), self.stated]
