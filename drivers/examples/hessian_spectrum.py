"""The largest eigenvalues of a small network's Hessian, which is never formed."""

import starla
import starla.torch as st
import torch


def main() -> tuple[st.Operator, torch.Tensor]:
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(8, 24), torch.nn.Tanh(), torch.nn.Linear(24, 3)).double()
    x, labels = torch.randn(200, 8, dtype=torch.float64), torch.randint(3, (200,))

    def loss(weights: dict[str, torch.Tensor]) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(torch.func.functional_call(network, weights, x), labels)

    hessian = st.hessian(loss, dict(network.named_parameters()))
    values, _vectors = starla.eigs(hessian, 5, which="LR")
    return hessian, values


if __name__ == "__main__":
    print(main()[1])
