import pytest


@pytest.fixture
def st(package):
    return pytest.importorskip("starla.torch")


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    """Each device of PyTorch in turn, with its generator seeded."""
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    torch.manual_seed(0)
    return request.param


# The mock GPUs live in host memory, so a NumPy array needs only another device in its DLPack record.
MOCK_ARRAYS = """
import ctypes, numpy as np, pytest, starla
from starla import _core

def on_gpu(array, device):
    capsule = array.__dlpack__()
    pointer = ctypes.pythonapi.PyCapsule_GetPointer
    pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    (ctypes.c_int32 * 2).from_address(pointer(capsule, b"dltensor") + 8)[:] = 2, device
    return capsule

def borrow(array, device, tile=None):
    return _core.matrix_of(on_gpu(array, device), "a", _core.Precision.f64, tile, 0)

def target(array, device):
    return _core.Target(on_gpu(array, device), 0)

mock = ctypes.CDLL(None)
mock.mock_allocated_bytes.restype = ctypes.c_long
options = _core.Options(_core.Math.strict, False, 0)

def gram_of(a, b, result, check=False):
    return _core.gemm(a, b, None, result, True, 1, 1, _core.Options(_core.Math.strict, check, 0))
"""


@pytest.fixture
def script_with_gpu_arrays(script):
    """Runs code that can put NumPy's arrays on the mock GPUs."""
    return lambda code, **options: script(MOCK_ARRAYS + code, **options)
