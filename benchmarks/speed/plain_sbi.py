"""What a user of sbi would write for a case of the suite: simulate, train, sample and calibrate.

Usage, in the case's folder: python plain_sbi.py {npe,nle,nre} SIMULATIONS

With --score afterwards, which is not timed, it draws for the mocks that accuracy is taken on.
"""

import runpy
import sys

import numpy as np
import torch
from sbi.diagnostics import check_sbc, run_sbc
from sbi.inference import NLE, NPE, NRE
from sbi.neural_nets import posterior_nn
from sbi.neural_nets.embedding_nets import CNNEmbedding
from sbi.utils import BoxUniform


def draw(posterior, file: str) -> None:
    observed = torch.tensor(np.load(file), dtype=torch.float32)
    draws = [posterior.sample((10_000,), x=x[None], show_progress_bars=False) for x in observed]
    np.save("draws.npy", np.stack(draws))


def analyse() -> None:
    sys.path.insert(0, ".")  # the case imports its problem from beside it
    method, count, problem = sys.argv[1], int(sys.argv[2]), runpy.run_path("case.py")["problem"]
    torch.manual_seed(0)
    rng, ones = np.random.default_rng(0), torch.ones(len(problem.templates))
    prior, options = BoxUniform(-ones, ones), {}

    def pairs(rows: int) -> tuple[torch.Tensor, torch.Tensor]:
        theta = prior.sample((rows,))
        return theta, torch.tensor(problem.simulate(theta.numpy(), rng), dtype=torch.float32)

    if len(problem.shape) == 2:
        options["density_estimator"] = posterior_nn(
            "maf", embedding_net=CNNEmbedding(problem.shape)
        )
    trainer = {"npe": NPE, "nle": NLE, "nre": NRE}[method](prior, **options)
    trainer.append_simulations(*pairs(count)).train()
    posterior = trainer.build_posterior()
    draw(posterior, "observed.npy")
    torch.save(posterior, "posterior.pt")
    # As many held-out simulations, and draws for each, as cosmili takes.
    theta, x = pairs(min(max(count // 10, 50), 250))
    ranks, averaged = run_sbc(theta, x, posterior, num_posterior_samples=200)
    print(check_sbc(ranks, theta, averaged, num_posterior_samples=200))


if __name__ == "__main__":
    draw(
        torch.load("posterior.pt", weights_only=False), "scored.npy"
    ) if "--score" in sys.argv else analyse()
