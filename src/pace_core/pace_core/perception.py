"""From sensors to features, one tick at a time. Training, evaluation and the encoder node all run this."""

from dataclasses import dataclass

import numpy as np

from pace_core.bundle import Bundle
from pace_core.frames import Array
from pace_core.observation import Sensors, observe
from pace_core.rig import Rig
from pace_core.runtime import Runtime, backbone_network, encoder_network

_PROPRIO_SCALE = np.repeat([0.5, 0.2], 7)


@dataclass(frozen=True)
class Features:
    visual: Array
    force: Array
    proprio: Array
    """(N, 14) joint angles and speeds."""
    offset: Array
    """(N, 3) the estimated metres from the tip to the seat, in the heading frame."""
    engagement: Array
    """(N,) the estimated probability that the part has entered."""

    def for_actor(self, rig: Rig) -> Array:
        state = (self.proprio - np.r_[rig.posture_rad, np.zeros(7)]) / _PROPRIO_SCALE
        return np.hstack([self.visual, self.force, state], dtype=np.float32)


class Perception:
    """The frozen encoder for `count` arms. It remembers each one's last few features."""

    def __init__(self, bundle: Bundle, count: int = 1, threads: int = 1, runtime: Runtime = "tuned") -> None:
        sizes = bundle.manifest.architecture
        self._bundle = bundle
        self._backbone = backbone_network(sizes.backbone, runtime, threads)
        self._encoder = encoder_network(bundle, runtime)
        self._history = np.zeros((count, sizes.history, sizes.visual_width + sizes.force_width), np.float32)
        self._fresh = np.ones(count, bool)
        self.attention = np.zeros((count, 2, sizes.backbone.grid**2, sizes.pooling_heads), np.float32)
        """Of the last step, for each view, patch and pooling head."""
        self.views = np.zeros((count, 2, sizes.backbone.view_size, sizes.backbone.view_size, 3), np.uint8)
        """Of the last step."""

    def reset(self, ids: Array | slice = slice(None)) -> None:
        self._fresh[ids] = True

    def step(self, sensors: Sensors, ids: Array | slice = slice(None)) -> Features:
        """`sensors` has one row for each of `ids`."""
        observation = observe(sensors, self._bundle.task, self._bundle.rig, self.views.shape[2])
        self.views[ids], tokens = observation.views, self._backbone(observation.views)
        visual, force, offset, engagement, self.attention[ids], self._history[ids] = self._encoder(
            tokens, observation.wrench, observation.proprio, self._history[ids], self._fresh[ids]
        )
        self._fresh[ids] = False
        return Features(visual, force, observation.proprio, offset, engagement)
