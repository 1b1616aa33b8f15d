"""Settings of the neural estimators. Their type says what is learned."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator
from pydantic.json_schema import SkipJsonSchema

from cosmili.core.errors import InputError
from cosmili.core.sections import Count, MethodSettings, Positive
from cosmili.usercode.reference import CodeReference

CompressionName = Literal["auto", "none", "pca", "score", "moped", "canonical", "mlp", "cnn"]


def _form(given: Any) -> str:
    is_code = isinstance(given, CodeReference | dict) or any(mark in str(given) for mark in ":.")
    return "code" if is_code else "name"


Compression = Annotated[
    Annotated[CompressionName, Tag("name")] | Annotated[CodeReference, Tag("code")],
    Discriminator(_form),
]


# What sbi does unasked, where that differs from our defaults.
SBI_TRAINING = {"learning_rate": 5e-4, "weight_decay": 0.0}
SBI_NETWORK = {"width": 50, "transforms": 5, "components": 10}
# What sbi honours whatever the network, and the values that describe what it does anyway.
SBI_SETTINGS = ("members", "max_epochs", "validation_fraction", "batch_size", "learning_rate")
SBI_IMPLIED = {"backend": "sbi", "compression": "none", "guide": False, "pretraining": False}


class EstimatorSettings(MethodSettings):
    """How an estimator is built and trained."""

    tag: ClassVar[str]  # names the kind in stored files, seeds and messages
    learns_posterior: ClassVar[bool]  # or else a likelihood, which needs a sampler
    sbi_defaults: ClassVar[dict[str, Any]] = SBI_TRAINING | SBI_NETWORK
    # The architectures that sbi has, each with the settings of its size.
    sbi_architectures: ClassVar[dict[str, tuple[str, ...]]] = {
        "auto": ("width", "transforms"),
        "maf": ("width", "transforms"),
        "nsf": ("width", "transforms"),
        "mixture": ("width", "components"),
    }

    backend: Literal["cosmili", "sbi"] = "cosmili"
    """Whose networks and training to use. With `sbi`, what you leave out takes sbi's default."""
    architecture: Literal["auto", "gaussian", "mixture", "maf", "nsf"] = "auto"
    """The conditional density. `auto` starts several and goes on with the best."""
    compression: Compression = "auto"
    """What the data are reduced by. `score` and `canonical` are linear and learned from the
    training set, `moped` takes derivatives from extra simulations, and `file.py:name` is your
    torch module. `auto` chooses from the data."""
    summaries: Count | None = None
    """How many values `pca`, `canonical`, `mlp` or `cnn` keep. By default, set by the data."""
    guide: Literal["auto"] | bool = "auto"
    """For NPE and NRE: start from the best fit and Fisher matrix of a quickly learned Gaussian
    likelihood, which suits narrow posteriors. `auto` tries with and without."""
    members: Count = 1
    """How many networks are trained and then averaged, as an ensemble."""
    # Left out of dumps at its default, so that it is in no key until it is used.
    members_per_job: Count = Field(default=1, exclude_if=lambda count: count == 1)
    """How many members one job trains, as a stack. Raise it to fill a GPU; on CPUs, a job for each
    uses more cores."""
    # Set by the method from the prior: which of the free parameters are periodic.
    periodic: SkipJsonSchema[list[int]] = Field(default=[], exclude_if=lambda given: not given)
    stream: bool = False
    """Train every epoch after the first on fresh simulations, as many as the training set has."""
    pretraining: bool = True
    """false: go without the analysis's `pretraining`, as a variant might for comparison."""
    max_epochs: Count | None = None
    """Passes through the training set. By default, set by its size and the cost of a step."""
    patience: Annotated[float, Field(gt=0, le=1)] = 0.2
    """With a guide or `max_epochs`: stop after this share of the schedule has passed without a
    better validation loss."""
    validation_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    """The share of the simulations, up to 10,000 of them, that is held out."""
    batch_size: Annotated[int, Field(ge=2)] | None = None
    """Simulations per step. By default 256 for 10,000 simulations, and more for more."""
    learning_rate: Positive = 2e-2
    """The optimiser's step size, at its highest."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.02
    """Decoupled weight decay, for 10,000 simulations; more get less. Raise it if the validation
    loss turns upwards early."""
    width: Count = 64
    """Units in each hidden layer."""
    depth: Count = 4
    """Hidden layers."""
    components: Count = 8
    """Gaussians in a `mixture`."""
    transforms: Count = 2
    """Autoregressive layers in a `maf` or an `nsf`."""

    @property
    def needs_derivatives(self) -> bool:
        """Whether training needs the simulations of `estimators.moped.derivative_design`."""
        return self.compression == "moped"

    @model_validator(mode="before")
    @classmethod
    def _with_sbi_defaults(cls, given: Any) -> Any:
        """Written into the fields, so that they survive a round trip through JSON."""
        if not isinstance(given, dict):
            return given
        stated = {str(key).lower(): value for key, value in given.items() if value is not None}
        if stated.get("backend", cls.model_fields["backend"].default) != "sbi":
            return given
        kept = {key: value for key, value in given.items() if value is not None}
        return kept | {key: value for key, value in cls.sbi_defaults.items() if key not in stated}

    @model_validator(mode="after")
    def _sbi_can_honour(self) -> Self:
        if self.backend != "sbi":
            return self
        sizes = self.sbi_architectures.get(self.architecture)
        if sizes is None:
            raise InputError(
                f"sbi has no architecture '{self.architecture}' for {self.tag}. "
                f"Choose from {', '.join(self.sbi_architectures)}."
            )
        honoured = ["architecture", *sizes, *SBI_SETTINGS]
        stock = {name: f.default for name, f in type(self).model_fields.items()} | self.sbi_defaults
        refused = [
            name
            for name, value in self
            if name not in [*honoured, "data"] and value not in (stock[name], SBI_IMPLIED.get(name))
        ]
        if refused:
            raise InputError(
                f"sbi's {self.tag} cannot honour {', '.join(refused)}. Remove "
                f"{'them' if refused[1:] else 'it'}: it takes only {', '.join(honoured)}."
            )
        return self


class PosteriorSettings(EstimatorSettings):
    """How neural posterior estimation (NPE) is built and trained."""

    tag = "npe"
    learns_posterior = True


class LikelihoodSettings(EstimatorSettings):
    """How neural likelihood estimation (NLE) is built and trained."""

    tag = "nle"
    learns_posterior = False


class RatioSettings(EstimatorSettings):
    """How neural ratio estimation (NRE) is built and trained."""

    tag = "nre"
    learns_posterior = False
    sbi_defaults = SBI_TRAINING | {"width": 50}
    sbi_architectures = {"auto": ("width",)}

    architecture: Literal["auto", "gaussian", "mixture", "bilinear"] = "auto"  # type: ignore[assignment]
    """The critic: an inner product of learned features, alone (`bilinear`), plus a quadratic form
    in the data (`gaussian`), or plus a mixture of quadratic forms in the parameters (`mixture`).
    `auto` starts those of the last two that suit the data, and goes on with the best."""


class FlowMatchingSettings(EstimatorSettings):
    """How sbi's flow matching (FMPE) is built and trained. It has sbi's defaults, and refuses the
    settings that sbi lacks, such as `compression`."""

    tag = "fmpe"
    learns_posterior = True
    sbi_defaults = SBI_TRAINING | {"width": 100, "depth": 5}
    sbi_architectures = {"auto": ("width", "depth")}

    backend: Literal["sbi"] = "sbi"
    """Only sbi has flow matching. What you leave out takes sbi's default."""
    architecture: Literal["auto"] = "auto"
    """sbi's perceptron for the velocity."""


SETTINGS: dict[str, type[EstimatorSettings]] = {
    kind.tag: kind
    for kind in (PosteriorSettings, LikelihoodSettings, RatioSettings, FlowMatchingSettings)
}
