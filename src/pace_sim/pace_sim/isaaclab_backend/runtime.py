"""What Isaac Lab and PhysX need in order to run well on a CPU."""

import contextlib
import ctypes
from collections.abc import Iterator

import torch
import warp as wp
from isaaclab.sim import SimulationCfg, SimulationContext
from isaaclab_ov.physics.ovphysx_manager_cfg import OvPhysxBackendCfg
from ovphysx.types import ConfigInt32

from pace_core.errors import PaceError

_PR_SET_TIMERSLACK = 29
_TIMER_SLACK_NS = 2_000_000


def prepare_device(sim: SimulationCfg) -> None:
    if sim.device == "cuda":
        sim.device = "cuda:0"  # Isaac Lab takes a name without a number for the CPU.
    if sim.device != "cpu" and not torch.cuda.is_available():
        raise PaceError("Isaac Lab's PyTorch finds no CUDA device here; use the device cpu, or check the driver")
    if not wp.is_cuda_available():
        # Isaac Lab asks for pinned memory even on the CPU, and only CUDA can pin it.
        cpu = wp.get_device("cpu")
        cpu.pinned_allocator = cpu.default_allocator


def start_physx(sim: SimulationContext, threads: int) -> None:
    """Call before the simulation starts, which would do the same with eight threads."""
    cfg = OvPhysxBackendCfg(device=sim.device, cooked_collider_cache_dir=sim.cfg.physics.cooked_collider_cache_dir)
    physx = sim.get_or_create_backend(cfg).physx
    physx.set_config_int32(ConfigInt32.NUM_THREADS, threads if threads > 1 else 0)  # With 0 the caller does the work.


@contextlib.contextmanager
def longer_naps() -> Iterator[None]:
    """Threads started in this block inherit a coarse timer.

    That of PhysX's collider cache polls for ever in the shortest naps that Linux allows, which takes a fifth of a core.
    """
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(_TIMER_SLACK_NS))
    try:
        yield
    finally:
        prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(0))  # The default.
