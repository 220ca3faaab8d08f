"""Calls the C API through ctypes, for test_c_api.py. Its arguments are the library and the function that it runs."""

import ctypes
import sys
from ctypes import c_char, c_double, c_int, c_int64, c_void_p

import numpy as np

LIBRARY = ctypes.CDLL(sys.argv[1])
PRECISIONS = {"float32": 1, "float64": 2, "complex64": 3, "complex128": 4}


def fields(names, kind):
    return [(name, kind) for name in names.split()]


class Array(ctypes.Structure):
    _fields_ = [
        *fields("place precision", c_int),
        ("data", c_void_p),
        *fields("rows cols row_stride col_stride", c_int64),
        ("device", c_int),
        ("stream", c_void_p),
        ("descriptor", c_int * 9),
        *fields("grid_rows grid_cols", c_int),
        ("grid_order", c_char),
    ]


class Settings(ctypes.Structure):
    _fields_ = [
        *fields("cpus gpus", c_int),
        *fields("host_memory gpu_memory tile", c_int64),
        *fields("uses_communicator communicator checks", c_int),
    ]


class Report(ctypes.Structure):
    _fields_ = [*fields("seconds check_ratio", c_double), *fields("cpu_tasks gpu_tasks", c_int64)]


LIBRARY.starla_message.restype = ctypes.c_char_p
LIBRARY.starla_default_settings.restype = Settings
for maker in "host", "device", "block_cyclic":
    getattr(LIBRARY, f"starla_{maker}_array").restype = Array


def in_c(given):
    if isinstance(given, np.ndarray):
        return c_void_p(given.ctypes.data)
    if isinstance(given, ctypes.Structure):
        return ctypes.byref(given)
    return {str: lambda text: c_char(text.encode()), float: c_double, int: c_int64, type(None): c_void_p}[type(given)](
        given
    )


def call(name, *arguments):
    return getattr(LIBRARY, f"starla_{name}")(*map(in_c, arguments))


def succeeds(name, *arguments):
    assert call(name, *arguments) == 0, LIBRARY.starla_message()


def fails(status, cause, name, *arguments):
    found = call(name, *arguments), LIBRARY.starla_message().decode()
    assert found[0] == status, found
    assert found[1].startswith(f"starla_{name}: "), found
    assert cause in found[1], found


def start(**given):
    settings = LIBRARY.starla_default_settings()
    for name, value in given.items():
        setattr(settings, name, value)
    succeeds("start", settings)


def on_host(entries):
    padded = np.full((len(entries) + 2, entries.shape[1]), np.nan, entries.dtype, order="F")
    padded[:-2] = entries
    array = call("host_array", PRECISIONS[entries.dtype.name], padded, *entries.shape, len(padded))
    array.get = lambda: padded[:-2].copy()
    return array


def assert_near(x, y):
    assert np.linalg.norm(x - y) <= 300 * max(y.shape) * np.finfo(x.dtype).eps * np.linalg.norm(y)


def every_routine(place, dtype, n, k):
    rng = np.random.default_rng(n)

    def draw(*shape):
        entries = rng.normal(size=(*shape, 2)) @ [1, 1j]
        return (entries if "complex" in dtype else entries.real).astype(dtype)

    def blank(*shape):
        return place(np.full(shape, np.nan, dtype))

    b, a = draw(n, k), draw(n, n) + 2 * n * np.eye(n, dtype=dtype)[::-1]
    h, s, thin = a + a.conj().T, a @ a.conj().T, min(n, k)
    succeeds("gemm", "C", "C", 2.0, place(b), place(a), -1.0, c := place(b.T))
    assert_near(c.get(), 2 * (a @ b).conj().T - b.T)
    succeeds("herk", "N", 3.0, place(b), 0.0, c := blank(n, n))
    assert_near(c.get(), 3 * b @ b.conj().T)

    lower, factors, pivots = place(np.triu(s)), place(a), np.zeros(n, np.int32)
    succeeds("cholesky", "U", lower, lower)
    assert_near(lower.get(), np.linalg.cholesky(s))
    succeeds("lu", factors, factors, n, pivots)
    for name, given, matrix in [
        ("solve", [place(a)], a),
        ("lstsq", [place(a)], a),
        ("solve_with_lu", [factors, n, pivots], a),
        ("solve_with_cholesky", [lower], s),
        ("solve_triangular", ["L", "C", lower], lower.get().conj().T),
    ]:
        succeeds(name, *given, x := place(b), x)
        assert_near(matrix @ x.get(), b)
    succeeds("inverse", place(a), x := blank(n, n))
    assert_near(x.get() @ a, np.eye(n))

    succeeds("qr", place(b), q := blank(n, thin), r := blank(thin, k))
    assert_near(q.get() @ np.triu(r.get()), b)
    succeeds("polar", place(b), u := blank(n, k), p := blank(k, k))
    assert_near(u.get() @ p.get(), b)
    succeeds("svd", place(b), thin, values := np.zeros(thin), u := blank(n, thin), vt := blank(thin, k))
    assert_near((u.get() * values @ vt.get()).astype(dtype), b)

    first, count = n // 3, n - n // 2
    for name, given, mass in (
        ("eigh", None, np.eye(n)),
        ("eigh", place(np.tril(s)), s),
        ("eigh_with_cholesky", lower, s),
    ):
        succeeds(name, "L", place(np.tril(h)), given, first, count, values := np.zeros(count), x := blank(n, count))
        assert_near(h @ x.get(), mass @ x.get() * values)
        assert_near(
            values.astype(dtype), np.sort(np.linalg.eigvals(np.linalg.solve(mass, h)).real)[first : first + count]
        )
    succeeds("last_report", report := Report())
    assert report.cpu_tasks + report.gpu_tasks > 0
    assert report.check_ratio < 30


def host_arrays():
    start(tile=8, checks=1)
    for dtype in PRECISIONS:
        for n, k in (1, 1), (7, 12), (21, 4):
            every_routine(on_host, dtype, n, k)
    succeeds("stop")


def bad_input():
    a, x, values = on_host(np.eye(3)), on_host(np.ones((3, 3))), np.zeros(3)
    fails(2, "call starla_start", "inverse", a, x)
    fails(2, "no routine has", "last_report", Report())
    fails(2, "starla_default_settings", "start", Settings())
    start(host_memory=20 << 20)
    fails(2, "running already", "start", None)
    fails(2, "A is missing", "inverse", None, x)
    fails(2, "X is missing", "inverse", a, Array())
    for field, value, cause in [
        ("place", 9, "unknown place 9"),
        ("place", 3, "descriptor"),
        ("precision", 0, "unknown precision 0"),
        ("rows", -1, "cannot be -1x3"),
        ("col_stride", 2, "leading dimension of"),
        ("data", None, "is NULL"),
    ]:
        setattr(bad := on_host(np.eye(3)), field, value)
        fails(2, cause, "inverse", bad, x)
        fails(2, cause, "inverse", a, bad)
    fails(3, "GPU 77", "inverse", call("device_array", 2, values, 1, 1, 1, 77, None), on_host(np.eye(1)))
    fails(2, "X is 2x2, and the result is 3x3", "inverse", a, on_host(np.eye(2)))
    fails(2, "X is f32, and the result is f64", "inverse", a, on_host(np.eye(3, dtype="float32")))
    fails(2, "row 2, column 2", "inverse", on_host(np.diag([1, np.inf, 1])), x)
    fails(2, "uplo", "cholesky", "X", a, x)
    fails(2, "not 'T'", "herk", "T", 1.0, on_host(1j * np.eye(3)), 0.0, x)
    fails(2, "no 3 eigenvalues after its 1 smallest", "eigh", "L", a, None, 1, 3, values, None)
    fails(2, "is NULL", "eigh", "L", a, None, 0, 3, None, None)
    fails(2, "has 2 entries, and there are 3", "svd", a, 2, values, None, None)
    fails(2, "pivot 2 is 0", "solve_with_lu", a, 3, np.array([1, 0, 3], np.int32), a, x)
    fails(1, "not positive definite", "cholesky", "L", x, x)
    fails(1, "singular", "solve", x, a, x)
    fails(3, "memory", "inverse", large := on_host(np.eye(2500)), large)
    assert x.get().tolist() == [[1] * 3] * 3
    succeeds("lu", x, x, 3, np.zeros(3, np.int32))
    assert b"singular" in LIBRARY.starla_message()
    succeeds("inverse", a, x)
    assert LIBRARY.starla_message() == b""  # and the program ends without starla_stop


def block_cyclic_arrays():
    from mpi4py import MPI

    world, block = MPI.COMM_WORLD, 3
    start(tile=8, checks=1, cpus=1, uses_communicator=1, communicator=world.py2f())

    def dealt_out(entries):
        row, col = world.rank % 2, world.rank // 2
        own = np.ix_(*(np.arange(size) // block % 2 == turn for size, turn in zip(entries.shape, (1 - row, col))))
        local = on_host(entries[own])
        descriptor = np.array([1, -1, *entries.shape, block, block, 1, 0, local.col_stride], np.int32)
        array = call("block_cyclic_array", local.precision, local.data, descriptor, 2, 2, "C")

        def get():
            whole = np.zeros_like(entries)
            whole[own] = local.get()
            return world.allreduce(whole)

        array.get = get
        return array

    every_routine(dealt_out, "complex128", 13, 2)
    a, x = dealt_out(np.eye(13)), dealt_out(np.eye(13))
    fails(2, "X is missing", "inverse", a, None if world.rank == 3 else x)
    fails(2, "differ", "cholesky", "LU"[world.rank % 2], a, x)
    fails(1, "A is not positive definite", "cholesky", "L", dealt_out(-np.eye(13)), x)
    a.rows = 1 if world.rank == 2 else a.rows
    fails(2, "rank 2 needs an array", "inverse", a, x)
    succeeds("inverse", x, x)
    succeeds("stop")


def arrays_on_mock_gpus():
    """The memory of a mock GPU lies on the host."""

    def on_device(entries):
        host = on_host(entries)
        array = call("device_array", host.precision, host.data, *entries.shape, host.col_stride, 0, None)
        array.get = host.get
        return array

    start(tile=8, checks=1)
    every_routine(on_device, "complex64", 21, 4)
    succeeds("stop")


def device_arrays():
    import torch

    def on_device(entries):
        tensor = torch.from_numpy(entries.T.copy()).cuda()
        array = call(
            "device_array", PRECISIONS[entries.dtype.name], tensor.data_ptr(), *entries.shape, len(entries), 0, None
        )
        array.get = lambda: tensor.cpu().numpy().T
        return array

    start(checks=1)
    for dtype in PRECISIONS:
        every_routine(on_device, dtype, 50, 20)
    succeeds("stop")


globals()[sys.argv[2]]()
