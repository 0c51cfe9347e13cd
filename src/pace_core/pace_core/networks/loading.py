"""A bundle's weights as PyTorch modules, and modules as functions of arrays or as ONNX files."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from pace_core.architecture import Backbone
from pace_core.bundle import Bundle
from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_core.networks.actor import Actor, input_size
from pace_core.networks.backbone import FrozenBackbone
from pace_core.networks.encoder import Encoder
from pace_core.observation import PROPRIO_SIZE, WRENCH_BINS

Module = TypeVar("Module", bound=nn.Module)


class Eager:
    """Runs a module in plain fp32 PyTorch."""

    def __init__(self, module: nn.Module, device: str = "cpu") -> None:
        self._module, self._device = module.to(device), device

    @torch.inference_mode()
    def __call__(self, *inputs: Array) -> Sequence[Array]:
        outputs = self._module(*(torch.from_numpy(each).to(self._device) for each in inputs))
        return [each.cpu().numpy() for each in (outputs if isinstance(outputs, tuple) else (outputs,))]


def load_encoder(bundle: Bundle) -> Encoder:
    return _filled(Encoder(bundle.manifest.architecture, bundle.task), bundle, "encoder")


def load_actor(bundle: Bundle) -> Actor:
    return _filled(Actor(bundle.manifest.architecture), bundle, "actor")


def _filled(module: Module, bundle: Bundle, name: str) -> Module:
    try:
        module.load_state_dict({key: torch.tensor(value) for key, value in bundle.weights(name).items()})
    except RuntimeError as error:
        raise PaceError(f"the weights in {bundle.folder} do not fit its manifest; copy the bundle again") from error
    return module.requires_grad_(False).eval()


def export_encoder(bundle: Bundle, path: Path) -> None:
    sizes = bundle.manifest.architecture
    example = (
        torch.zeros(2, 2, sizes.backbone.grid**2, sizes.backbone.width),
        torch.zeros(2, WRENCH_BINS, 6),
        torch.zeros(2, PROPRIO_SIZE),
        torch.zeros(2, sizes.history, sizes.visual_width + sizes.force_width),
        torch.zeros(2, dtype=torch.bool),
    )
    _export(load_encoder(bundle), example, path, any_batch=True)


def export_actor(bundle: Bundle, path: Path) -> None:
    _export(load_actor(bundle), (torch.zeros(2, input_size(bundle.manifest.architecture)),), path, any_batch=True)


def export_backbone(backbone: Backbone, fp32_path: Path, int8_path: Path) -> None:
    """For one pair of views, so that no arm's tokens depend on the others in a batch."""
    from onnxruntime import quantization

    example = torch.zeros(2, backbone.view_size, backbone.view_size, 3, dtype=torch.uint8)
    _export(FrozenBackbone(backbone), (example,), fp32_path, any_batch=False)
    quantization.quant_pre_process(fp32_path, int8_path, skip_symbolic_shape=True)
    quantization.quantize_dynamic(int8_path, int8_path, op_types_to_quantize=["MatMul"], per_channel=True)


def _export(module: nn.Module, example: tuple[torch.Tensor, ...], path: Path, *, any_batch: bool) -> None:
    names = [f"input{index}" for index in range(len(example))]
    axes = {name: {0: "batch"} for name in names} if any_batch else None
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of every constant that it folds.
        torch.onnx.export(module, example, path, input_names=names, dynamic_axes=axes, opset_version=20, dynamo=False)
