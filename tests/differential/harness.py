"""What the cases of the differential test share.

A case is a function of a `Draw`, marked with `@case`, in a file `cases_*.py`. It draws a hard matrix, a type and a
route, calls Starla through `draw.call`, and compares the result with a reference through `draw.judge`. A refusal
counts as a fault too, so a case that expects one says so with `draw.refuses`.
"""

import collections
import contextlib
import functools
import importlib
import os
import warnings
import zlib
from pathlib import Path
from unittest import mock

import numpy as np

DTYPES = [np.float64, np.float32, np.complex128, np.complex64]
LIMIT = 30
"""An error may be this many times its bound, as in LAPACK's tests."""

CASES = {}
CALLS = collections.Counter()
"""The number of calls so far, by routine and by the method that ran."""


def case(function):
    CASES[function.__name__] = function
    return function


def load_cases():
    for path in sorted(Path(__file__).parent.glob("cases_*.py")):
        importlib.import_module(path.stem)
    return CASES


@functools.cache
def package():
    return importlib.import_module("starla")


def wide(a):
    """In FP64."""
    a = np.asarray(a)
    return a.astype(np.result_type(a, np.float64))


def extended(a):
    """In the processor's extended precision, which has 11 more bits than FP64 on x86."""
    a = np.asarray(a)
    return a.astype(np.result_type(a, np.longdouble))


def on_host(result):
    if isinstance(result, tuple):
        return tuple(on_host(part) for part in result)
    return result.detach().cpu().resolve_conj().numpy() if hasattr(result, "resolve_conj") else result


class Draw:
    """The random choices of one case, which follow from its name and its seed."""

    def __init__(self, name, seed):
        self.random = np.random.default_rng([zlib.crc32(name.encode()), seed])
        self.dtype = self.pick(DTYPES)
        self.is_complex = np.issubdtype(self.dtype, np.complexfloating)
        self.eps = float(np.finfo(self.dtype).eps)
        self.story = [np.dtype(self.dtype).name]
        """What has been drawn and called, for the message of a failure."""
        self.warnings = []
        """Those of the last call."""
        self.exits = contextlib.ExitStack()

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def order(self, least=1, most=130):
        """Mostly small, with sizes under a tile, of one tile and ragged. STARLA_TEST_SCALE multiplies some of them."""
        orders = [1, 2, 2, 3, 3, 4, 5, 7, 8, 11, 16, 16, 17, 24, 31, 33, 50, 65, 130]
        order = self.pick([n for n in orders if least <= n <= most])
        return order * int(os.environ.get("STARLA_TEST_SCALE", "1")) if self.random.random() < 0.2 else order

    def normal(self, *shape):
        """Normal entries in FP64, which are complex if the type is."""
        real = self.random.normal(size=shape)
        return real + 1j * self.random.normal(size=shape) if self.is_complex else real

    def unitary(self, n):
        return np.linalg.qr(self.normal(n, n))[0]

    def scales(self, count, span=None):
        """Powers of two, which change no digit. By default they cover up to a third of the range of exponents."""
        span = self.pick([4, 12, np.finfo(self.dtype).maxexp // 6]) if span is None else span
        kind = self.pick(["random", "ramp", "one", "alternating"])
        exponents = {
            "random": self.random.integers(-span, span + 1, count),
            "ramp": np.rint(np.linspace(-span, span, count) * self.pick([1, -1])),
            "one": (np.arange(count) == self.random.integers(count)) * span * self.pick([1, -1]),
            "alternating": np.arange(count) % 2 * span,
        }[kind]
        return 2.0**exponents

    def rounded(self, a):
        """The entries that the drawn type can hold, in FP64."""
        return wide(np.asarray(a).astype(self.dtype))

    def array(self, a):
        """An operand of the drawn type in some layout. With STARLA_TEST_DEVICE=cuda, half of them are on the GPU."""
        a = np.asarray(a).astype(self.dtype)
        laid_out = self.pick([np.ascontiguousarray, np.asfortranarray, lambda x: np.repeat(x, 2, 0)[::2]])(a)
        if self.pick([False, True]) and "STARLA_TEST_DEVICE" in os.environ:
            return importlib.import_module("torch").from_numpy(laid_out).to(os.environ["STARLA_TEST_DEVICE"])
        return laid_out

    def options(self, order):
        """The keywords of every routine. A tile size leads away from the routes of a single task."""
        return {"tile": self.pick([None, None, max(-(-order // 3), 2)]), "check": self.pick([False, True])}

    def thresholds(self, **choices):
        """Sets each named tuning parameter to one of its choices until the case ends. None leaves it as it is."""
        for name, values in choices.items():
            if (value := self.pick(values)) is not None:
                self.story.append(f"{name}={value}")
                overrides = filter(None, [os.environ.get("STARLA_TUNING"), f"{name}={int(value)}"])
                self.exits.enter_context(mock.patch.dict(os.environ, STARLA_TUNING=",".join(overrides)))

    def call(self, routine, *operands, **keywords):
        """Calls a function of Starla, or the one with this name, and gives its result on the host."""
        function = getattr(package(), routine) if isinstance(routine, str) else routine
        before, method = package().last_report(), "refused"
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                result = function(*operands, **keywords)
            self.warnings = [str(warning.message) for warning in caught]
            method = "" if package().last_report() is before else package().last_report().method
            return on_host(result)
        finally:
            CALLS[function.__name__, method] += 1
            self.story.append(f"{function.__name__}({keywords}) -> {method}")

    def refuses(self, routine, *operands, **keywords):
        try:
            self.call(routine, *operands, **keywords)
        except package().LinAlgError:
            return
        raise AssertionError("the call gave a result, and there is none")

    def judge(self, what, error, bound):
        """Entry by entry, where the two are arrays."""
        error, bound = np.broadcast_arrays(np.abs(error), bound)
        is_good = np.isfinite(error) & (error <= LIMIT * bound)
        if not is_good.all():
            with np.errstate(all="ignore"):
                ratio = np.max(error[~is_good] / bound[~is_good])
            raise AssertionError(f"{what}: the error is {float(ratio):.3g} times its bound; warnings: {self.warnings}")


def run_case(name, seed):
    draw = Draw(name, seed)
    try:
        with draw.exits:
            CASES[name](draw)
    except Exception as error:
        raise AssertionError(f"{name}, seed {seed}: {error!r} after {', '.join(draw.story)}") from error
