"""Counts what the limit gate refuses, so that a student that cannot move is never a silent failure."""

from collections import Counter

from arm_harness.control.chunk import Chunk, Receipt, Refusal

MIN_REFUSED = 10
HOPELESS_SHARE = 0.9


class Refusals:
    def __init__(self) -> None:
        self._proposed = self._refused = 0
        self._by_quantity: Counter[str] = Counter()
        self._latest: dict[str, Refusal] = {}

    def count(self, chunk: Chunk, receipt: Receipt) -> None:
        if chunk.source == "student":
            self._proposed += 1
            self._refused += 1 if receipt.refusal else 0
        if receipt.refusal:
            self._by_quantity[receipt.refusal.quantity] += 1
            self._latest[receipt.refusal.quantity] = receipt.refusal

    @property
    def commonest(self) -> str:
        """The bound that was broken most often, with its latest value. Empty if none was."""
        if not self._by_quantity:
            return ""
        refusal = self._latest[self._by_quantity.most_common(1)[0][0]]
        return f"{refusal.quantity} is {refusal.value:.4g}, bound {refusal.bound:.4g}"

    @property
    def hopeless(self) -> bool:
        return self._refused >= max(MIN_REFUSED, HOPELESS_SHARE * self._proposed)

    @property
    def message(self) -> str:
        count = f"{self._refused} of the student's {self._proposed} chunks"
        return f"the limit gate refused {count}: {self.commonest}"
