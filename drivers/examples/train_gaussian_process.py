"""Trains a Gaussian process by the gradient of its exact likelihood, then predicts and samples from its posterior."""

from typing import Any

import starla.torch as st
import torch


def main(count: int = 400) -> dict[str, Any]:
    torch.manual_seed(0)
    x, new_x = torch.rand(count, 2, dtype=torch.float64), torch.rand(50, 2, dtype=torch.float64)
    y = torch.sin(9 * x[:, 0]) + 0.1 * torch.randn(count)  # the second coordinate does not matter
    logarithms = torch.full((4,), -1.0, dtype=torch.float64, requires_grad=True)

    def covariance(left: torch.Tensor, right: torch.Tensor | None = None) -> Any:
        return logarithms[2].exp() * st.rbf(left, logarithms[:2].exp(), y=right)

    def with_noise() -> Any:
        return covariance(x) + logarithms[3].exp() * st.identity(count)

    optimiser = torch.optim.Adam([logarithms], lr=0.15)
    for _ in range(60):
        optimiser.zero_grad()
        k = with_noise()
        loss = (y @ st.solve(k, y) + st.logdet(k)) / 2  # the two share one factor
        loss.backward()
        optimiser.step()

    with torch.no_grad():
        k, cross = with_noise(), covariance(new_x, x)
        mean = cross @ st.solve(k, y)
        posterior = covariance(new_x) - cross @ st.inv(k) @ cross.T + 1e-10 * st.identity(len(new_x))
        samples = mean[:, None] + st.sqrtm(posterior) @ torch.randn(len(new_x), 500, dtype=torch.float64)
        return {
            "lengths": logarithms[:2].exp().tolist(),
            "noise": logarithms[3].exp().item(),
            "error": (mean - torch.sin(9 * new_x[:, 0])).square().mean().sqrt().item(),
            "deviation": st.diag(posterior, method="exact").sqrt().mean().item(),
            "sample_spread": samples.std(1).mean().item(),
        }


if __name__ == "__main__":
    print(main())
