"""What the method claims of the encoder and its losses."""

import pytest
import torch

from pace_core.architecture import Architecture
from pace_core.bundle import find_bundle
from pace_core.networks.encoder import Encoder
from pace_core.networks.loading import load_encoder
from pace_core.task import find_task
from pace_training.environment import PRIVILEGED_SIZE
from pace_training.losses import Pretrainer
from pace_training.ppo import ActorCritic


@pytest.fixture
def model():
    torch.manual_seed(0)
    return Pretrainer(Encoder(Architecture(), find_task("JointAssemble")))


@pytest.fixture
def clips():
    torch.manual_seed(1)
    shapes = {"wrench": (12, 6), "proprio": (14,), "offset_m": (3,), "yaw_phase": (), "landmarks": (2, 2, 3)}
    columns = {name: torch.randn(2, 5, *shape) for name, shape in shapes.items()}
    return columns | {"tokens": torch.randint(-50, 50, (2, 5, 2, 64, 384)), "engaged": torch.rand(2, 5) < 0.5}


def reaches(loss, *tensors):
    gradients = torch.autograd.grad(loss, tensors, retain_graph=True, allow_unused=True)
    return any(gradient is not None and gradient.abs().max() > 0 for gradient in gradients)


@pytest.mark.parametrize("name", ["visual_stream", "force_stream"])
def test_trained_kernels_sum_to_zero_so_a_constant_offset_leaves_the_motion_code(name):
    stream = getattr(load_encoder(find_bundle("PegInsert")), name)
    weights = stream.kernel.weights
    assert weights.abs().max() > 0.5 and weights.sum(0).abs().max() < 1e-6
    torch.manual_seed(0)
    windows, offset = torch.randn(16, *weights.shape), 5 * torch.randn(16, 1, weights.shape[1])
    torch.testing.assert_close(stream.motion_code(windows + offset), stream.motion_code(windows), atol=1e-4, rtol=0)
    assert (
        stream.motion_code(windows + offset * torch.rand(len(weights), 1)) - stream.motion_code(windows)
    ).std() > 0.01


def test_a_kernel_starts_as_about_a_first_difference(model):
    expected = torch.tensor([0.0, 0, -1, 1])[:, None].expand(-1, 64)
    torch.testing.assert_close(model.encoder.visual_stream.kernel.weights, expected, atol=0.05, rtol=0)


def test_the_backward_code_is_that_of_the_opposite_change(model):
    stream, windows = model.encoder.force_stream, torch.randn(3, 4, 32)
    torch.testing.assert_close(stream.motion_code(windows, backward=True), stream.motion_code(-windows))


def test_the_forward_prediction_sees_the_earlier_state_and_not_the_present_one(model, clips):
    predictions = []
    model.anchor_head.register_forward_hook(lambda module, inputs, output: predictions.append(output))
    proprio = clips["proprio"].requires_grad_()
    model.losses(model.encode(clips), clips)
    assert len(predictions) == 4
    for forward in predictions[::2]:
        [gradient] = torch.autograd.grad(forward[4].sum(), proprio, retain_graph=True)  # The first clip's last tick.
        assert (gradient[0].abs().sum(-1) > 0).tolist() == [False, True, False, False, False]


def test_the_backward_anchor_loss_does_not_reach_the_forward_prediction(model):
    predictions = []
    model.anchor_head.register_forward_hook(lambda module, inputs, output: predictions.append(output))
    stream = model.encoder.visual_stream
    forward, backward = model.anchor(stream, torch.randn(4, 4, 64), torch.randn(4, 14), torch.randn(4, 14))
    assert reaches(forward, predictions[0]) and not reaches(backward, predictions[0])
    assert reaches(backward, predictions[1]) and reaches(backward, stream.kernel.free)


def test_the_reconstruction_target_is_detached_and_half_is_hidden(model):
    inputs = []
    model.context.register_forward_pre_hook(lambda module, arguments: inputs.append(arguments[0]))
    state = torch.randn(8, 14, requires_grad=True)
    [gradient] = torch.autograd.grad(model.reconstruct(torch.randn(8, 64), state, torch.randn(8, 32)), state)
    hidden = inputs[0][:, 78:156] > 0
    assert (hidden.sum(-1) == 39).all()
    assert torch.equal(gradient == 0, hidden[:, 64:])


def test_each_loss_trains_the_streams_that_it_should(model, clips):
    losses, encoder = model.losses(model.encode(clips), clips), model.encoder
    seeing = {name for name, loss in losses.items() if reaches(loss, *encoder.pooling.parameters())}
    feeling = {name for name, loss in losses.items() if reaches(loss, *encoder.force_feature.parameters())}
    assert seeing == {"anchor", "align", "engage", "reconstruct", "offset", "landmarks"}
    assert feeling == {"anchor", "engage", "reconstruct"}


@pytest.mark.parametrize(("task", "matters"), [("JointAssemble", True), ("PegInsert", False)])
def test_yaw_enters_the_align_loss_only_where_it_matters(task, matters, clips):
    model, yaw = Pretrainer(Encoder(Architecture(), find_task(task))), clips["yaw_phase"].requires_grad_()
    assert reaches(model.losses(model.encode(clips), clips)["align"], yaw) == matters


def test_only_the_critic_sees_privileged_state():
    observations = torch.randn(4, 10 + PRIVILEGED_SIZE, requires_grad=True)
    action, value = ActorCritic(10, (16,))(observations)
    [of_action], [of_value] = (torch.autograd.grad(each.sum(), observations) for each in (action, value))
    assert (of_action[:, 10:] == 0).all() and (of_action[:, :10] != 0).all() and (of_value != 0).all()
