"""The hard matrices at an order where `auto` forms products on tensor cores, beside strict arithmetic."""

import contextlib
import warnings

import families
import harness
import numpy as np
import pytest

ORDER, TILE = 3072, 1024


@pytest.fixture
def torch(gpu):
    torch = pytest.importorskip("torch")
    if torch.cuda.get_device_capability() not in [(8, 0), (9, 0), (10, 0)]:
        pytest.skip("needs a card with fast tensor cores")
    return torch


def errors_of(torch, package, a, is_hermitian, math):
    """The backward error of each routine that accepts the matrix, and the arithmetic that has run."""
    wide = torch.promote_types(a.dtype, torch.float64)
    exact, identity = a.to(wide), torch.eye(len(a), dtype=wide, device="cuda")
    b = a[:, ::3].flip(0).contiguous()
    ran = set()

    def call(name, *operands):
        result = getattr(package, name)(*operands, math=math, tile=TILE)
        ran.add(package.last_report().math)
        return [part.to(wide) for part in result] if isinstance(result, tuple) else result.to(wide)

    def worst(gap, sizes):
        return float((gap.abs() / (sizes + len(a) * torch.finfo(a.dtype).tiny)).max())

    def rebuilt(product, *unitary):
        gaps = [(q.mH @ q - identity).norm() / identity.norm() for q in unitary]
        return float(max([(product - exact).norm() / exact.norm().clamp(min=1e-300), *gaps]))

    def by_rows(x, sides):
        return worst((exact @ x - sides).abs().amax(1), exact.abs() @ x.abs().amax(1) + sides.abs().amax(1))

    half = (a / a.abs().max().clamp(min=1).sqrt()).to(a.dtype)  # whose square does not overflow
    measures = {
        "gemm": lambda: worst(call("gemm", half, half) - (h := half.to(wide)) @ h, h.abs() @ h.abs()),
        "solve": lambda: by_rows(call("solve", a, b), b.to(wide)),
        "qr": lambda: rebuilt((f := call("qr", a))[0] @ f[1], f[0]),
        "svd": lambda: rebuilt((f := call("svd", a))[0] * f[1] @ f[2], f[0], f[2]),
    }
    if is_hermitian:
        measures["eigh"] = lambda: rebuilt((f := call("eigh", a))[1] * f[0] @ f[1].mH, f[1])
        measures["cholesky"] = lambda: worst(
            (f := call("cholesky", a)) @ f.mH - exact, (d := f.norm(dim=1))[:, None] * d
        )
    errors = {}
    for name, measure in measures.items():
        with warnings.catch_warnings(), contextlib.suppress(package.LinAlgError):
            warnings.simplefilter("ignore")
            errors[name] = measure()
    return errors, ran


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize("family", [*families.HERMITIAN, *families.GENERAL], ids=lambda family: family.__name__)
def test_auto_is_as_accurate_as_strict(torch, package, family, dtype):
    draw = next(d for seed in range(99) if (d := harness.Draw(family.__name__, seed)).dtype == dtype)
    a = torch.from_numpy(families.hard_matrix(draw, ORDER, [family]).astype(dtype)).cuda()
    (auto, ran), (strict, ran_strictly) = (
        errors_of(torch, package, a, family in families.HERMITIAN, math) for math in ("auto", "strict")
    )
    print({name: f"{auto.get(name, np.nan) / draw.eps:.2g}/{error / draw.eps:.2g}" for name, error in strict.items()})
    assert "fast" in ran
    assert ran_strictly == {"strict"}
    assert auto.keys() >= strict.keys()
    # Under one rounding error, a ratio is chance.
    assert {
        name: (auto[name], error) for name, error in strict.items() if not auto[name] <= max(2 * error, draw.eps)
    } == {}


def test_products_that_sgemm_forms_exactly_stay_exact(torch, package):
    torch.manual_seed(0)
    a, order = torch.randn(2048, 2048, device="cuda"), torch.randperm(2048, device="cuda")
    assert torch.equal(package.gemm(torch.eye(2048, device="cuda")[order], a), a[order])
    assert package.last_report().math == "fast"
    ones = torch.ones(256, 4096, device="cuda")
    assert (package.gemm(ones * (1 + 2**-12), ones, adjoint_a=True) == 256.0625).all()
    assert package.last_report().math == "fast"


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_emulated_fp64_is_as_accurate_as_strict(torch, package, dtype):
    torch.manual_seed(0)
    g = torch.randn(2300, 2300, dtype=getattr(torch, dtype), device="cuda")
    strict = package.gemm(g, g, math="strict")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        emulated = package.gemm(g, g, math="emulated")
    if package.last_report().math == "strict":
        pytest.skip("needs cuBLAS 13.1")
    assert not torch.equal(emulated, strict)
    assert ((emulated - strict).abs() <= 2**-49 * g.abs() @ g.abs()).all()
    d = 2.0 ** torch.linspace(-200, 200, len(g), dtype=torch.float64, device="cuda").round()
    assert ((package.gemm(g * d, g / d[:, None], math="emulated") - strict).abs() <= 2**-49 * g.abs() @ g.abs()).all()
    b = package.herk(g, math="strict") + len(g) * torch.eye(len(g), device="cuda")
    package.cholesky(b, math="emulated", tile=1100, check=True)
    assert package.last_report().math == "emulated"
