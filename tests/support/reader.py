"""Answers lookups from a native filter's chunks, by docs/format.md and without the module."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable
from typing import Any

import xxhash

WORD = 2**64 - 1
CHOICES = [[mask for mask in range(256) if mask.bit_count() == lanes] for lanes in range(9)]

Test = Callable[[int, int], bool]


def unsealed(data: bytes, seed: int) -> bytes:
    assert xxhash.xxh3_64_intdigest(data[:-8], seed) == int.from_bytes(data[-8:], "little")
    return data[:-8]


def step(a: int, b: int) -> tuple[int, int]:
    def fold(product: int) -> int:
        return product >> 64 ^ product & WORD

    b ^= fold((a ^ 0x243F6A8885A308D3) * 0x9E3779B97F4A7C15)
    return a ^ fold((b ^ 0x13198A2E03707344) * 0xD6E8FEB86659FD93), b


class Reader:
    """A window is read as if none of its generations had expired."""

    def __init__(self, chunks: list[bytes]) -> None:
        self.header, self.outline = io.BytesIO(unsealed(chunks[0], 0)), b""
        self.tests: list[Test] = []
        self.unfilled: list[tuple[int, bytearray]] = []
        magic, schedule, _, _, _, self.seed = self.take("9sBdQHQ")
        assert magic == b"IRONBLM\x01\x01"
        if schedule == 2:
            for _ in range(self.take("IBQB")[3]):
                self.take("Q")
                self.header.read(8)
                self.read_form()
        else:
            self.read_form()
        assert not self.header.read()
        stamp = xxhash.xxh3_64_intdigest(self.outline + self.checksum(self.outline))
        bodies = (unsealed(data, stamp ^ number) for number, data in enumerate(chunks[1:], 2))
        for size, bits in self.unfilled:
            while len(bits) < size:
                bits += next(bodies)[8:]
        assert next(bodies, None) is None

    @staticmethod
    def checksum(data: bytes) -> bytes:
        return struct.pack("<Q", xxhash.xxh3_64_intdigest(data))

    def take(self, layout: str) -> tuple[Any, ...]:
        """Reads fields that are part of the outline."""
        data = self.header.read(struct.calcsize("<" + layout))
        self.outline += data
        return struct.unpack("<" + layout, data)

    def number(self, size: int) -> int:
        return int.from_bytes(self.header.read(size), "little")

    def read_form(self) -> None:
        (width,) = self.take("B")
        if width:
            prints = {self.number(width) for _ in range(self.number(2))}
            self.tests.append(lambda a, _: a >> 64 - 8 * width in prints)
        else:
            for _ in range(self.take("HHd")[0]):
                self.read_layer()

    def read_layer(self) -> None:
        parts, lanes, width, lines, _ = self.take("BBBQQ")
        used, bits = self.number(8) > 0, bytearray()
        self.outline += struct.pack("<Q", used)

        def test(a: int, b: int) -> bool:
            if width:
                a, b = step(a >> 64 - 8 * width, 0)
            for part in range(parts):
                line = 64 * (part * lines + (a * lines >> 64))
                mask = CHOICES[lanes][(a & 0xFFFF) * len(CHOICES[lanes]) >> 16]
                held = int.from_bytes(bits[line : line + 64], "little")
                chosen = (lane for lane in range(8) if mask >> lane & 1)
                if not all(held >> 64 * lane + (b >> 8 * lane & 63) & 1 for lane in chosen):
                    return False
                a, b = step(a, b)
            return True

        if used:
            self.unfilled.append((64 * parts * lines, bits))
            self.tests.append(test)

    def __contains__(self, item: bytes) -> bool:
        a, b = divmod(xxhash.xxh3_128_intdigest(item, self.seed), 2**64)
        return any(test(a, b) for test in self.tests)
