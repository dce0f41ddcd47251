"""The axes of a plot: from values to shares of its length, and round values to label."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_log: bool = False

    @classmethod
    def around(cls, values: NDArray[Any], is_log: bool) -> "Scale":
        low, high = float(values.min()), float(values.max())
        if is_log:
            return cls(low / 1.2, high * 1.2, True)
        margin = (high - low) * 0.05 or max(1, abs(high) * 0.05)
        return cls(low - margin, high + margin)

    def shares(self, values: Any) -> Any:
        if self.is_log:
            return np.log(np.divide(values, self.low)) / math.log(self.high / self.low)
        return np.subtract(values, self.low) / (self.high - self.low)

    def ticks(self, most: int) -> list[float]:
        if self.is_log:
            powers = range(math.ceil(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            if len(powers) > 1:
                return [10.0**power for power in powers[:: math.ceil(len(powers) / most)]]
        rough = (self.high - self.low) / most
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        return [
            step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]


def short(value: float) -> str:
    for size, suffix in [(1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"
