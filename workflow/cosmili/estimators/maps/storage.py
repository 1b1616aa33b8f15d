"""A front as a description in JSON and as tensors, for an estimator's files."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from cosmili.core.parts import Layout
from cosmili.estimators.layers import default_device
from cosmili.estimators.maps.front import Front, Learned, Summary
from cosmili.estimators.maps.remainder import Remainder
from cosmili.estimators.maps.templates import Templates
from cosmili.estimators.steps import Project, Scale, Select
from cosmili.statistics.description import Description
from cosmili.statistics.fields import Field
from cosmili.statistics.grid import Grid

Arrays = TypeVar("Arrays", Select, Scale, Project, Templates)


def pack_front(front: Front) -> tuple[dict[str, Any], dict[str, Tensor]]:
    maps, tensors = front.description.maps, dict[str, Tensor]()
    groups: dict[str, Any] = {f"templates.{name}": each for name, each in front.templates.items()}
    if learned := front.learned:
        groups |= {"scale": learned.scale, "context": learned.context}
        groups |= {f"pixels.{name}": each for name, each in learned.pixel_scales.items()}
        tensors = {f"network.{k}": t.cpu().clone() for k, t in learned.network.state_dict().items()}
    if front.summary:
        groups |= {f"summary.{name}": step for name, step in vars(front.summary).items()}
    arrays = {f"{name}.{k}": v for name, each in groups.items() for k, v in vars(each).items()}
    arrays |= {
        f"mask.{name}": grid.mask > 0 for name, grid in maps.items() if grid.mask is not None
    }
    about = {
        "parts": front.description.layout.shapes,
        "maps": {name: grid.field for name, grid in maps.items()},
        "templates": list(front.templates),
        "learned": learned is not None,
        "summary": front.summary is not None,
    }
    return about, tensors | {k: torch.from_numpy(np.array(v, order="C")) for k, v in arrays.items()}


def unpack_front(about: Mapping[str, Any], tensors: Mapping[str, Tensor], dimensions: int) -> Front:
    def group(kind: type[Arrays], name: str) -> Arrays:
        return kind(*(tensors[f"{name}.{field.name}"].numpy() for field in fields(kind)))

    def grid(name: str, channels: int, sides: list[int], channels_last: bool) -> Grid:
        mask = tensors.get(f"mask.{name}")
        field = Field(channels, tuple(sides), channels_last)
        return Grid(field, mask=None if mask is None else mask.numpy().astype(float))

    maps, learned = {name: grid(name, *field) for name, field in about["maps"].items()}, None
    if about["learned"]:
        network = Remainder(dimensions, {name: each.field for name, each in maps.items()})
        network.load_state_dict({name: tensors[f"network.{name}"] for name in network.state_dict()})
        pixels = {name: group(Scale, f"pixels.{name}") for name in maps}
        steps = group(Scale, "scale"), group(Project, "context")
        learned = Learned(network.to(default_device()).eval(), *steps, pixels)
    templates = {name: group(Templates, f"templates.{name}") for name in about["templates"]}
    summary = None
    if about["summary"]:
        select, whole = group(Select, "summary.select"), group(Select, "summary.whole")
        scale, project = group(Scale, "summary.scale"), group(Project, "summary.project")
        summary = Summary(select, scale, project, whole)
    return Front(Description(Layout(about["parts"]), maps), templates, learned, summary)
