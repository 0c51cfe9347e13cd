"""The sizes of the networks. The defaults are those of the `fast` recipe."""

from pydantic import Field, NonNegativeInt, PositiveInt

from pace_core.description import Description

PATCH_PX = 14


class Backbone(Description):
    name: str = "facebook/dinov2-small"
    revision: str = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    sha256: str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
    """Of its weights file."""
    width: PositiveInt = 384
    blocks: int = Field(2, ge=1, le=12)
    """How many of its transformer blocks run."""
    view_size: int = Field(112, ge=2 * PATCH_PX, le=518, multiple_of=PATCH_PX)

    @property
    def grid(self) -> int:
        """Patches along a side."""
        return self.view_size // PATCH_PX


class Architecture(Description):
    backbone: Backbone = Backbone()
    token_width: PositiveInt = 64
    mixing_layers: NonNegativeInt = 4
    """Convolutions over the patch tokens before they are pooled."""
    pooling_heads: int = Field(4, ge=2)
    visual_width: PositiveInt = 64
    force_width: PositiveInt = 32
    history: PositiveInt = 3
    """K: the temporal kernels span this many earlier ticks and the present one."""
    actor_widths: tuple[PositiveInt, ...] = (128, 128)
    readouts: bool = True
    """Whether each latent starts with physical quantities: the offset head's estimate, and means of the wrench."""
