"""Estimators on disk: weights as safetensors, and a description as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from itertools import count, takewhile
from pathlib import Path
from typing import get_args

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from cosmili.core.errors import InputError
from cosmili.core.formats import FORMAT_VERSION, check_format
from cosmili.estimators.emulation.emulator import ARCHITECTURE, Emulator
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.guide import Guide
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.layers import default_device
from cosmili.estimators.learned import Blueprint, Learned
from cosmili.estimators.maps.storage import pack_front, unpack_front
from cosmili.estimators.options import SETTINGS, EstimatorSettings
from cosmili.estimators.preprocessing import Preprocessing
from cosmili.estimators.steps import Scale, Step
from cosmili.estimators.success import Success
from cosmili.usercode.reference import CodeReference

DESCRIPTION, WEIGHTS, SUMMARISER = "estimator.json", "weights.safetensors", "summariser"
CODE, FOLD, OTHER, FRONT = "code", "fold-{}", "other-{}", "maps.safetensors"
STEPS = {kind.__name__: kind for kind in get_args(Step)}


def save_estimator(estimator: Estimator, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    networks = _networks(estimator)
    tensors = {name: t.cpu().contiguous().clone() for name, t in networks.state_dict().items()}
    for i, step in enumerate(estimator.preprocessing.steps):
        tensors |= {f"step.{i}.{k}": torch.from_numpy(v.copy()) for k, v in vars(step).items()}
    save_file(tensors, folder / WEIGHTS)
    front = None
    if estimator.front:
        front, tensors = pack_front(estimator.front)
        save_file(tensors, folder / FRONT)
    if estimator.summariser:
        save_estimator(estimator.summariser, folder / SUMMARISER)
    if isinstance(estimator.settings.compression, CodeReference):
        estimator.settings.compression.copy_to(folder / CODE)  # so that it outlives any edit
    description = {
        "format": FORMAT_VERSION,
        "blueprint": asdict(estimator.blueprint),
        "settings": estimator.settings.model_dump(mode="json"),
        "shape": estimator.shape,
        "steps": [type(step).__name__ for step in estimator.preprocessing.steps],
        "success": estimator.success is not None,
        "summariser": estimator.summariser is not None,
        "front": front,
        "history": estimator.history,
    }
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1))


def save_folds(ensemble: Ensemble, folder: Path) -> None:
    """The first as any estimator, and the others within its folder."""
    for fold, member in enumerate(ensemble.members):
        save_estimator(member, folder / FOLD.format(fold) if fold else folder)


def save_members(members: Sequence[Ensemble], folder: Path) -> None:
    """Those of one job, each with its folds. The others lie within the folder of the first."""
    for number, member in enumerate(members):
        save_folds(member, folder / OTHER.format(number) if number else folder)


def load_estimator(folders: Path | str | Sequence[Path | str]) -> Ensemble:
    """The members saved in these folders, on a GPU if there is one."""
    listed = [folders] if isinstance(folders, Path | str) else folders
    members = [member for folder in listed for member in _load_job(Path(folder))]
    if len({(m.blueprint.method, m.blueprint.dimensions, m.shape) for m in members}) != 1:
        raise InputError("an ensemble needs one or more members, of one method and one problem.")
    return Ensemble(members)


def _load_job(folder: Path) -> list[Estimator]:
    others = takewhile(Path.is_dir, (folder / OTHER.format(number) for number in count(1)))
    return [member for each in (folder, *others) for member in _load_folds(each)]


def _load_folds(folder: Path) -> list[Estimator]:
    first = _load_member(folder)
    others = range(1, Ensemble([first]).folds)
    return [first, *(_load_member(folder / FOLD.format(fold)) for fold in others)]


def _load_member(folder: Path) -> Estimator:
    try:
        description = json.loads((folder / DESCRIPTION).read_text())
        check_format(description["format"], folder)
        tensors, front = load_file(folder / WEIGHTS), description.get("front")
        of_front = load_file(folder / FRONT) if front else {}
    except (OSError, json.JSONDecodeError, SafetensorError) as error:
        raise InputError(f"{folder} holds no whole estimator ({error}). Train it again.") from None
    stored = description["blueprint"]
    blueprint = Blueprint(**stored | {"shape": tuple(stored["shape"])})
    settings = SETTINGS[blueprint.method].model_validate(description["settings"])
    if isinstance(settings.compression, CodeReference):
        module = settings.compression.or_copy_in(folder / CODE)
        settings = settings.model_copy(update={"compression": module})
    preprocessing = Preprocessing(
        [
            kind(*(tensors.pop(f"step.{i}.{field.name}").numpy() for field in fields(kind)))
            for i, kind in enumerate(STEPS[name] for name in description["steps"])
        ]
    )
    scale, emulator = preprocessing.scale, Emulator() if blueprint.emulated else None
    estimator = Estimator(
        blueprint,
        settings,
        tuple(description["shape"]),
        preprocessing,
        _blank_network(blueprint, settings, scale),
        description["history"],
        success=Success(blueprint.dimensions) if description["success"] else None,
        guide=Guide(blueprint.dimensions, settings, scale, emulator) if blueprint.guided else None,
        summariser=_load_member(folder / SUMMARISER) if description["summariser"] else None,
        front=unpack_front(front, of_front, blueprint.dimensions) if front else None,
    )
    networks = _networks(estimator).to(default_device()).eval()
    try:
        networks.load_state_dict(tensors)
    except RuntimeError:
        raise InputError(
            f"the weights in {folder} do not fit the network that its settings now build, as "
            "after a change to sbi or to your own module. Train it again."
        ) from None
    return estimator


def _blank_network(blueprint: Blueprint, settings: EstimatorSettings, scale: Scale) -> Learned:
    if blueprint.architecture == ARCHITECTURE:
        return Emulator()
    if settings.backend == "sbi":
        from cosmili.estimators.sbi_backend.recipes import recipe_for

        return recipe_for(settings).blank_network(blueprint)
    return kind_of(settings).build(blueprint, settings, scale)


def _networks(estimator: Estimator) -> nn.ModuleDict:
    parts = {name: part for name, part in vars(estimator).items() if isinstance(part, nn.Module)}
    return nn.ModuleDict(parts)
