from typing import Any

import numpy as np

__all__ = ["LinAlgError", "NoConvergence", "ResourceError", "StarlaWarning"]


class LinAlgError(np.linalg.LinAlgError):
    """The numbers failed: a matrix is singular or not positive definite, or a check did not pass."""


class NoConvergence(LinAlgError):
    """A tolerance or a balance was not reached. `result` is what the call would have returned."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class ResourceError(RuntimeError):
    """There is too little memory or disk, or there are too few devices."""


class StarlaWarning(UserWarning):
    """An approximation that was not asked for, or something that a reader skipped or assumed."""
