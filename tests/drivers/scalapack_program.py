"""A ScaLAPACK program for test_scalapack.py. Its argument names the function that it runs, on four ranks."""

import ctypes
import ctypes.util
import os
import sys

import numpy as np

OWN = ctypes.CDLL(ctypes.util.find_library("scalapack-openmpi"), ctypes.RTLD_GLOBAL)
IN_FRONT = ctypes.CDLL(None)
TYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}
UNTOUCHED = 7e7


def integers(*values):
    return np.array(values, np.int32)


def call(name, *arguments, library=IN_FRONT):
    """A matrix stands for its four arguments."""
    flat = [part for given in arguments for part in getattr(given, "arguments", [given])]
    kept = [integers(given) if isinstance(given, int | np.integer) else given for given in flat]
    addresses = [given.encode() if isinstance(given, str) else ctypes.c_void_p(given.ctypes.data) for given in kept]
    getattr(library, name + "_")(*addresses, *(ctypes.c_size_t(1) for given in kept if isinstance(given, str)))


def info_of(name, *arguments, **library):
    info = integers(77)
    call(name, *arguments, info, **library)
    return info[0]


class Grid:
    def __init__(self, rows, cols, order="R"):
        self.context, found = integers(0), [integers(-1) for _ in range(4)]
        call("blacs_get", -1, 0, self.context)
        call("blacs_gridinit", self.context, order, rows, cols)
        call("blacs_gridinfo", self.context, *found)
        self.shape, self.place = (rows, cols), (found[2][0], found[3][0])
        self.is_member = self.place[0] >= 0


class Matrix:
    """The sub-matrix at `corner` of a larger one, whose other entries must stay as they are."""

    def __init__(self, grid, entries, block, corner=(0, 0), source=(0, 0), margin=3):
        self.grid, self.part = grid, tuple(slice(start, start + size) for start, size in zip(corner, entries.shape))
        self.before = np.full([part.stop + margin for part in self.part], UNTOUCHED, entries.dtype)
        self.before[self.part] = entries
        self.own = [
            np.flatnonzero((np.arange(size) // block + first) % count == place)
            for size, first, count, place in zip(self.before.shape, source, grid.shape, grid.place)
        ]
        self.local = np.full((len(self.own[0]) + 2, len(self.own[1]) + 1), UNTOUCHED, entries.dtype, order="F")
        self.local[:-2, :-1] = self.before[np.ix_(*self.own)]
        self.descriptor = integers(1, grid.context[0], *self.before.shape, block, block, *source, len(self.local))
        self.arguments = [self.local, corner[0] + 1, corner[1] + 1, self.descriptor]

    def get(self):
        whole = np.zeros_like(self.before, order="F")
        whole[np.ix_(*self.own)] = self.local[:-2, :-1]
        letter = next(letter for letter, name in TYPES.items() if name == whole.dtype)
        call(f"{letter}gsum2d", self.grid.context, "A", " ", *whole.shape, whole, len(whole), -1, 0)
        entries = whole[self.part].copy()
        whole[self.part] = self.before[self.part]
        np.testing.assert_array_equal(whole, self.before)
        assert (self.local[-2:] == UNTOUCHED).all()
        assert (self.local[:, -1] == UNTOUCHED).all()
        return entries


def random_matrix(rng, letter, *shape):
    entries = rng.normal(size=(*shape, 2)) @ [1, 1j]
    return (entries if letter in "cz" else entries.real).astype(TYPES[letter])


def assert_near(x, y):
    assert np.linalg.norm(x - y) <= 30 * max(*y.shape, 4) * np.finfo(x.dtype).eps * np.linalg.norm(y)


def triangle(uplo, a, other=np.nan):
    return np.where(np.tri(len(a), dtype=bool) if uplo == "L" else np.tri(len(a), dtype=bool).T, a, other).astype(
        a.dtype
    )


def workspaces(letter, length=200000):
    real = np.finfo(TYPES[letter]).dtype
    kinds = [TYPES[letter], *([real] if letter in "cz" else []), np.int32]
    return [part for kind in kinds for part in (np.zeros(length, kind), length)]


def eigenproblems(rng, letter, n, uplo, place):
    a, b = (random_matrix(rng, letter, n, n) for _ in "ab")
    a, b = a + a.conj().T, b @ b.conj().T + n * np.eye(n, dtype=b.dtype)
    real, prefix = np.finfo(a.dtype).dtype, f"p{letter}{'he' if letter in 'cz' else 'sy'}"
    for stem in ["evd", "evr", "evx", "gvx"]:
        mass = b if stem == "gvx" else np.eye(n, dtype=a.dtype)
        values = np.sort(np.linalg.eigvals(np.linalg.solve(mass, a.astype(complex))).real)
        jobz, which = ("V", "A") if stem == "evd" else (str(rng.choice(list("VVN"))), str(rng.choice(list("AIV"))))
        first, last = (0, n - 1) if which == "A" else sorted(rng.integers(n, size=2))
        between = np.convolve([values[0] - 2, *values, values[-1] + 2], [0.5, 0.5], "valid").astype(real)
        subset = between[first:], between[last + 1 :], first + 1, last + 1
        given, factor, z = place(triangle(uplo, a)), place(triangle(uplo, b)), place(np.zeros_like(a))
        w, m, nz, zero = np.zeros(n, real), integers(n), integers(n), np.zeros(1, real)
        ifail, clusters, gaps = np.ones(n, np.int32), np.ones(8, np.int32), np.ones(4, real)
        expert = [*subset, zero, m, nz, w, zero, z, *workspaces(letter), ifail, clusters, gaps]
        arguments = {
            "evd": [jobz, uplo, n, given, w, z, *workspaces(letter)],
            "evr": [jobz, which, uplo, n, given, *subset, m, nz, w, z, *workspaces(letter)],
            "evx": [jobz, which, uplo, n, given, *expert],
            "gvx": [1, jobz, which, uplo, n, given, factor, *expert],
        }
        assert info_of(prefix + stem, *arguments[stem]) == 0
        count = last + 1 - first
        assert m[0] == count
        assert abs(w[:count] - values[first : last + 1]).max() <= 100 * n * np.finfo(real).eps * abs(values).max()
        x = z.get()[:, :count]
        if jobz == "V":
            assert_near(x.conj().T @ mass @ x, np.eye(count))
            assert np.linalg.norm(a @ x - mass @ x * w[:count]) <= 30 * n * np.finfo(real).eps * np.linalg.norm(a)
            assert nz[0] == count
            assert stem[-1] != "x" or not (ifail[:count].any() or clusters[0])
        if stem == "gvx":
            assert_near(triangle(uplo, factor.get(), 0), np.linalg.cholesky(b, upper=uplo == "U"))


def factorisations(rng, letter, n, uplo, place):
    a, b = random_matrix(rng, letter, n, n), random_matrix(rng, letter, n, int(rng.integers(1, 9)))
    definite = a @ a.conj().T + n * np.eye(n, dtype=a.dtype)
    given = place(triangle(uplo, definite, -5))
    for stem, expected in (
        ("potrf", np.linalg.cholesky(definite, upper=uplo == "U")),
        ("potri", np.linalg.inv(definite)),
    ):
        assert info_of(f"p{letter}{stem}", uplo, n, given) == 0
        assert_near(given.get(), triangle(uplo, expected, -5))

    # The program's own p?getrs must understand the pivots.
    for stem in "getrf", "gesv":
        factors, x, again, pivots = place(a), place(b), place(b), np.zeros(2 * n + 99, np.int32)
        arguments = [n, n, factors, pivots] if stem == "getrf" else [n, b.shape[1], factors, pivots, x]
        assert info_of(f"p{letter}{stem}", *arguments) == 0
        assert info_of(f"p{letter}getrs", "N", n, b.shape[1], factors, pivots, again) == 0
        for solution in [again.get()] if stem == "getrf" else [again.get(), x.get()]:
            bound = 30 * n * np.finfo(a.dtype).eps * np.linalg.norm(a) * np.linalg.norm(solution)
            assert np.linalg.norm(a @ solution - b) <= bound

    a = random_matrix(rng, letter, n, cols := int(rng.integers(1, 40)))
    thin, real = min(n, cols), np.finfo(a.dtype).dtype
    s, u, vt = np.zeros(thin, real), place(0 * a[:, :thin]), place(0 * a[:thin])
    jobs = str(rng.choice(["VV", "VV", "VN", "NV", "NN"]))
    assert (
        info_of(f"p{letter}gesvd", *jobs, n, cols, place(a), s, u, vt, *workspaces(letter)[: 2 + (letter in "cz")]) == 0
    )
    assert_near(s, np.linalg.svdvals(a))
    if jobs == "VV":
        assert_near(u.get() * s @ vt.get(), a)
    assert_near(np.linalg.norm(u.get().conj().T @ a, axis=1), s * (jobs[0] == "V"))
    assert_near(np.linalg.norm(a @ vt.get().conj().T, axis=0), s * (jobs[1] == "V"))


def drawn_calls():
    grids = [Grid(2, 2), Grid(2, 2, "C"), Grid(1, 4), Grid(3, 1), Grid(1, 1)]
    for seed, n in enumerate([1, 2, 5, 9, 17, 23, 33, 70, 3, 12, 19, 66]):
        rng, grid = np.random.default_rng(seed), grids[seed % len(grids)]
        if not grid.is_member:
            continue
        block, uplo = int(rng.integers(1, 8)), str(rng.choice(["L", "U"]))
        corner, source = block * rng.integers(3, size=2), rng.integers(grid.shape)
        for routines in eigenproblems, factorisations:
            place = lambda entries: Matrix(grid, entries, block, corner, source)  # noqa: B023, E731
            routines(rng, "sdcz"[(seed + seed // 4) % 4], n, uplo, place)


def declined_calls():
    """Each gives the `info` and the arrays that the program's own ScaLAPACK gives."""
    grid, n = Grid(2, 2), 12
    a = 4 * np.eye(n) + 1

    def compare(name, arguments_for, entries=a, spoil=lambda matrix: None, **layout):
        outcomes = []
        for library in IN_FRONT, OWN:
            matrix = Matrix(grid, entries, 3, **layout)
            spoil(matrix)
            outcomes.append((info_of(name, *arguments_for(matrix), library=library), matrix.local))
        np.testing.assert_equal(*outcomes)
        return outcomes[0][0]

    def syevd(matrix, length=9999, jobz="V"):
        return [
            jobz,
            "L",
            n,
            matrix,
            np.zeros(n),
            Matrix(grid, a, 3),
            *workspaces("d", 9999)[:1],
            length,
            np.zeros(999, np.int32),
            999,
        ]

    def setting(place, value, only=None):
        return lambda matrix: matrix.descriptor.put(place, value) if only in (None, grid.place) else None

    routines = {
        "pdpotrf": lambda matrix: ["L", n, matrix],
        "pdgetrf": lambda matrix: [n, n, matrix, np.zeros(99, np.int32)],
        "pdsyevd": syevd,
    }
    for name, arguments_for in routines.items():
        for place, value in (0, 5), (2, 4), (3, -1), (5, 2), (6, 2), (7, -3), (8, 1):
            assert compare(name, arguments_for, spoil=setting(place, value)) < 0
        assert compare(name, arguments_for, corner=(1, 1)) < 0
        assert compare(name, arguments_for, spoil=setting(8, 1, only=(1, 1))) < 0
        assert compare(name, arguments_for, spoil=setting(3, 99, only=(0, 1))) < 0
    assert compare("pdpotrf", lambda matrix: ["L", n - grid.place[0], matrix]) == -2
    assert compare("pdpotrf", lambda matrix: ["X", n, matrix]) == -1
    assert compare("pdpotrf", lambda matrix: ["L", 0, matrix]) == 0
    assert compare("pdpotrf", routines["pdpotrf"], a - 9 * np.diag(np.arange(n) == 7)) == 8
    assert compare("pdgetrf", routines["pdgetrf"], np.ones((n, n))) == 2
    assert compare("pdgetrf", routines["pdgetrf"], a + np.diag([np.nan] * n)) >= 0
    assert compare("pdgetrf", lambda matrix: [n, n - 1, matrix, np.zeros(99, np.int32)]) == 0
    assert compare("pdsyevd", lambda matrix: syevd(matrix, 50)) == -14
    assert compare("pdsyevd", lambda matrix: syevd(matrix, -1)) == 0
    assert compare("pdsyevd", lambda matrix: syevd(matrix, jobz="N")) == -1


def one_cholesky():
    a = 4 * np.eye(300) + 1
    matrix = Matrix(Grid(2, 2), a, 32)
    assert info_of("pdpotrf", "L", len(a), matrix) == 0
    assert_near(np.tril(matrix.get()), np.linalg.cholesky(a))


def one_cholesky_with_other_variables():
    if os.environ["OMPI_COMM_WORLD_RANK"] == "2":
        del os.environ["STARLA_LAPACK_MIN_ORDER"]
    one_cholesky()


globals()[sys.argv[1]]()
call("blacs_exit", 0)
