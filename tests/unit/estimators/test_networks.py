import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cosmili.estimators import soap
from cosmili.estimators.flows import Flow
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.learned import Blueprint
from cosmili.estimators.mixtures import Link
from cosmili.estimators.networks import Ratio
from cosmili.estimators.options import SETTINGS, RatioSettings
from cosmili.estimators.stack import Stack
from cosmili.estimators.steps import Scale


@given(
    st.sampled_from(["gaussian", "mixture", "bilinear"]),
    st.booleans(),
    st.integers(1, 4),
    st.sampled_from([1, 5, 14]),
)
def test_contrasts_are_the_critic_at_every_pair(architecture, guided, dimensions, size):
    torch.manual_seed(size)
    latent, y = torch.randn(30, dimensions), torch.randn(30, size)
    if guided:
        factor = torch.randn(30, dimensions, dimensions).tril(-1) + 2 * torch.eye(dimensions)
        y = torch.cat([factor.flatten(1), torch.randn(30, dimensions), y], dim=1)
    blueprint = Blueprint("nre", architecture, "none", dimensions, y.shape[1:], guided)
    critic = Ratio(blueprint, RatioSettings(width=8))
    with torch.no_grad():
        critic.initialise(latent, y)
        for parameter in critic.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
        direct = critic.log_likelihood(latent.expand(30, -1, -1), y[:, None])
        torch.testing.assert_close(critic.contrasts(latent, y)[0], direct, rtol=1e-4, atol=1e-4)


@given(st.floats(-1, 2), st.floats(-3, 3), st.floats(0.001, 3))
def test_link_follows_its_formula(logit, predicted, sd):
    link, y = Link(1).double(), torch.linspace(-1, 1, 9).double()[:, None] + predicted
    link.logit.data[:], link.mean[:], link.sd[:] = logit, 0.7, sd
    residual, log_slope = link(y.requires_grad_(), torch.tensor([predicted]).double())
    a, m = 0.7 + sd * y.detach().numpy(), 0.7 + sd * predicted
    share = link.share.item()
    expected = (1 - share) * (a - m) + share * (np.sinh(a) - np.sinh(m)) / np.cosh(m)
    assert residual.detach().numpy() == pytest.approx(expected / sd, abs=1e-5, rel=1e-5)
    torch.testing.assert_close(torch.autograd.grad(residual.sum(), y)[0][:, 0].log(), log_slope)


def test_soap_beats_adam_on_a_badly_conditioned_problem_and_ignores_nan(monkeypatch):
    def final_loss():
        torch.manual_seed(0)
        rotation = torch.linalg.qr(torch.randn(8, 8)).Q
        inputs = torch.randn(200, 8) * torch.logspace(0, -1.5, 8) @ rotation
        truth, layer = torch.randn(8, 8), torch.nn.Linear(8, 8)
        optimiser = soap.Soap([layer.parameters()], weight_decay=0)
        for count in range(1, 301):
            loss = (layer(inputs) - inputs @ truth.T).square().mean()
            spoilt = loss * torch.nan if count == 50 else loss
            optimiser.take(torch.autograd.grad(spoilt, list(layer.parameters())))
            optimiser.step(0.1 - count / 3000, count)
        return loss.item()

    rotated = final_loss()
    monkeypatch.setattr(soap, "MAX_SIDE", 0)
    assert rotated < final_loss() / 2


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    ("method", "architecture", "guided"),
    [
        ("npe", "mixture", False),
        ("npe", "nsf", True),
        ("nle", "maf", False),
        ("nre", "mixture", True),
    ],
)
def test_a_training_step_never_waits_for_the_device(method, architecture, guided, count):
    """Tensors on the meta device have no values, so any read of one by the host raises."""
    settings, scale = SETTINGS[method](width=8), Scale(*np.ones((4, 9)))
    blueprint = Blueprint(method, architecture, "none", 2, (9,), guided)
    networks = [
        kind_of(settings).build(blueprint, settings, scale).to("meta") for _ in range(count)
    ]
    batch = torch.empty(16, 2, device="meta"), torch.empty(16, 9, device="meta")
    loss = Stack(networks, 0.01).step(count * [batch], 0.01, soap.STEPS_PER_BASIS).sum()
    with pytest.raises(RuntimeError, match="meta"):
        loss.item()


@given(st.sampled_from(["maf", "nsf"]), st.integers(1, 6))
def test_a_flow_is_the_one_that_zuko_defines(kind, size):
    torch.manual_seed(size)
    flow = Flow(size, 3, kind, SETTINGS["npe"](width=8, transforms=3)).eval()
    context, normal, uniform = torch.randn(2, 3), torch.randn(2, 5, size), torch.rand(2, 5)
    with torch.no_grad():
        for parameter in flow.flow.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
        hidden = flow.gaussian.trunk(context)[:, None].expand(2, 5, -1)
        wanted = flow.gaussian.sample(context, flow.flow(hidden).inv(normal), uniform)
        torch.testing.assert_close(
            flow.sample(context, normal, uniform), wanted, atol=1e-4, rtol=1e-4
        )
        y, gaussian = 3 * normal, flow.gaussian  # some lie beyond the splines
        u, log_factor = gaussian.whiten(y, gaussian.components(context[:, None]), None)
        z, log_jacobian = flow.flow(hidden).call_and_ladj(u.squeeze(-2))
        wanted = log_factor.squeeze(-1) + log_jacobian - z.square().sum(-1) / 2
        found = flow.log_density(y, context[:, None])
        torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)
