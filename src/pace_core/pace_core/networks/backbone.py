"""The frozen DINOv2 backbone: views in, patch tokens out."""

import torch
from torch import Tensor, nn

from pace_core.architecture import Backbone
from pace_core.backbone_files import backbone_folder
from pace_core.errors import PaceError

# These keep the noise of dark parts, and of nearly flat images, from being blown up.
_DARK_LEVELS = 16.0
_LEAST_CONTRAST = 0.05


class FrozenBackbone(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        import transformers  # Takes seconds, and is not needed once the backbone has been exported.

        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = backbone_folder(backbone)
        try:
            model = transformers.Dinov2Model.from_pretrained(
                folder, num_hidden_layers=backbone.blocks, use_safetensors=True, local_files_only=True
            )
        except Exception as error:  # Each library underneath has its own.
            raise PaceError(f"cannot read the backbone in {folder} ({error}); fetch its files again") from error
        embeddings, self.width = model.embeddings, backbone.width
        self.patches, self.blocks = embeddings.patch_embeddings, model.encoder.layer
        with torch.no_grad():
            like_tokens = torch.zeros(1, 1 + backbone.grid**2, self.width)
            positions = embeddings.interpolate_pos_encoding(like_tokens, backbone.view_size, backbone.view_size)
        self.first_token = nn.Buffer(embeddings.cls_token.detach() + positions[:, :1])
        self.positions = nn.Buffer(positions[:, 1:].detach().clone())
        self.requires_grad_(False).eval()

    def forward(self, views: Tensor) -> Tensor:
        """(B, size, size, 3) RGB bytes to (B, patches, width).

        On a log scale, an edge is as strong in shadow as in light. Each colour of each view is then standardised by
        itself, which takes out exposure and the colour of the light.
        """
        pixels = torch.log(views.permute(0, 3, 1, 2).float() + _DARK_LEVELS)
        pixels = pixels - pixels.mean((2, 3), keepdim=True)
        pixels = pixels * torch.rsqrt(pixels.square().mean((2, 3), keepdim=True) + _LEAST_CONTRAST**2)
        tokens = self.patches(pixels) + self.positions
        tokens = torch.cat([self.first_token.expand(tokens.shape[0], -1, -1), tokens], dim=1)
        for block in self.blocks:
            tokens = block(tokens)
        return nn.functional.layer_norm(tokens[:, 1:], (self.width,))
