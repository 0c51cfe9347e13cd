"""The pretraining losses: the method's anchor, align, engage and reconstruct, and our offset and landmarks."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from pace_core.networks.encoder import MOTION_CODE_SIZE, Encoder, Estimates, Stream
from pace_core.networks.layers import mlp
from pace_core.networks.vision import Pooled
from pace_core.observation import PROPRIO_SIZE
from pace_training.dataset import TOKEN_STEP

_NEAR_M = 0.006  # Errors count most within this distance of the mouth, where they decide the outcome.
_LANDMARK_SPREAD = 0.25
_LANDMARK_WEIGHTS = (10.0, 10.0, 3.0)


@dataclass(frozen=True)
class Encoded:
    """A batch of clips on its way through the encoder, one row a tick."""

    pooled: Pooled
    visual_windows: Tensor
    force_windows: Tensor
    state: Tensor
    earlier_state: Tensor
    """K ticks before."""
    force_latent: Tensor
    estimates: Estimates


def pool_stored(encoder: Encoder, tokens: Tensor, *, half_precision: bool = False) -> Pooled:
    """Pool a dataset's (B, 2, patches, width) tokens."""
    with torch.autocast(tokens.device.type, torch.bfloat16, enabled=half_precision):
        return encoder.pooling(tokens.to(torch.bfloat16 if half_precision else torch.float32).mul_(TOKEN_STEP))


class Pretrainer(nn.Module):
    """The encoder with the heads that only pretraining needs."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        sizes = encoder.architecture
        joined = sizes.visual_width + PROPRIO_SIZE
        self.encoder = encoder
        self.anchor_head = mlp(PROPRIO_SIZE + MOTION_CODE_SIZE, 64, PROPRIO_SIZE)
        self.change_scale = nn.Buffer(torch.ones(PROPRIO_SIZE))
        self.context = mlp(2 * joined + sizes.force_width, 128, 64)
        self.reconstructor = mlp(64, 128, joined)

    def encode(self, clips: dict[str, Tensor], *, half_precision: bool = False) -> Encoded:
        """`clips` holds (clips, ticks, ...) columns. Before a clip's start its first tick repeats, as in deployment."""
        encoder, (count, ticks) = self.encoder, clips["proprio"].shape[:2]
        pooled = pool_stored(encoder, clips["tokens"].flatten(0, 1), half_precision=half_precision)
        recent = (torch.arange(ticks)[:, None] + torch.arange(-encoder.architecture.history, 1)).clamp(min=0)

        def windows(rows: Tensor) -> Tensor:
            return rows.unflatten(0, (count, ticks))[:, recent].flatten(0, 1)

        features = windows(encoder.features(pooled, clips["wrench"].flatten(0, 1)))
        proprio = clips["proprio"].flatten(0, 1)
        _, force_latent, estimates = encoder.latents(features, proprio)
        (seen, felt), state = encoder.split(features), encoder.state(proprio)
        return Encoded(pooled, seen, felt, state, windows(state)[:, 0], force_latent, estimates)

    def losses(self, encoded: Encoded, clips: dict[str, Tensor]) -> dict[str, Tensor]:
        """By the names of their weights in the recipe."""
        labels = {name: column.flatten(0, 1) for name, column in clips.items()}
        streams = [
            (self.encoder.visual_stream, encoded.visual_windows),
            (self.encoder.force_stream, encoded.force_windows),
        ]
        anchors = [self.anchor(stream, windows, encoded.earlier_state, encoded.state) for stream, windows in streams]
        estimates = encoded.estimates
        return {
            "anchor": torch.stack([term for pair in anchors for term in pair]).mean(),
            "align": self.align(estimates, labels["offset_m"], labels["yaw_phase"]),
            "engage": functional.binary_cross_entropy_with_logits(estimates.engagement, labels["engaged"].float()),
            "reconstruct": self.reconstruct(encoded.visual_windows[:, -1], encoded.state, encoded.force_latent),
            "offset": self.offset(estimates.offset_m, labels["offset_m"]),
            "landmarks": self.landmarks(encoded.pooled, labels["landmarks"]),
        }

    def predict_state(self, stream: Stream, windows: Tensor, start: Tensor, *, backward: bool = False) -> Tensor:
        """The state at one end of the windows, from the motion code and the state at the other end alone."""
        code = stream.motion_code(windows, backward=backward)
        return start + self.change_scale * self.anchor_head(torch.cat([start, code], dim=-1))

    def anchor(self, stream: Stream, windows: Tensor, earlier: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The forward and the backward loss."""
        forward = self.predict_state(stream, windows, earlier)
        backward = self.predict_state(stream, windows, forward.detach(), backward=True)
        scale = self.change_scale
        return functional.mse_loss(forward / scale, present / scale), functional.mse_loss(
            backward / scale, earlier / scale
        )

    def align(self, estimates: Estimates, offset_m: Tensor, yaw_phase: Tensor) -> Tensor:
        loss = 1 - functional.cosine_similarity(estimates.direction, offset_m[:, :2], eps=1e-4).mean()
        if self.encoder.task.yaw_is_seen:
            target = torch.stack([yaw_phase.cos(), yaw_phase.sin()], dim=-1)
            loss = loss + 20 * functional.smooth_l1_loss(estimates.yaw, target, beta=0.1)
        return loss

    def reconstruct(self, visual_feature: Tensor, state: Tensor, force_latent: Tensor) -> Tensor:
        joined = torch.cat([functional.layer_norm(visual_feature, visual_feature.shape[-1:]), state], dim=-1)
        hidden = torch.rand_like(joined).argsort(dim=-1) < joined.shape[-1] // 2
        context = self.context(torch.cat([joined * ~hidden, hidden, force_latent], dim=-1))
        return ((self.reconstructor(context) - joined.detach()).square() * hidden).sum() / hidden.sum()

    def offset(self, estimate_m: Tensor, offset_m: Tensor) -> Tensor:
        from_mouth_m = (offset_m + offset_m.new_tensor([0, 0, self.encoder.task.travel_m])).norm(dim=-1, keepdim=True)
        errors_mm = functional.smooth_l1_loss(estimate_m * 1000, offset_m * 1000, beta=0.1, reduction="none")
        return (errors_mm * _NEAR_M / (_NEAR_M + from_mouth_m)).mean()

    def landmarks(self, pooled: Pooled, landmarks: Tensor) -> Tensor:
        """The first two heads attend near the tip and the mouth, and the patches near each vote for it."""
        weights, targets = landmarks.new_tensor(_LANDMARK_WEIGHTS), landmarks[:, :, None]
        distances = (self.encoder.pooling.centres - targets)[..., :2].square().sum(-1)
        nearby = (-distances / (2 * _LANDMARK_SPREAD**2)).softmax(dim=2)
        votes = ((pooled.votes[:, :, :, :2] - targets).abs() @ weights * nearby).sum(2).mean()
        attention = -(nearby * (pooled.attention[..., :2] + 1e-8).log()).sum(2).mean()
        return votes + 0.2 * attention + ((pooled.points[:, :, :2] - landmarks).abs() @ weights).mean()
