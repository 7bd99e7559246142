"""Builds saved values by hand, to give the server ones that no filter would produce."""

from __future__ import annotations

import string
import struct

import xxhash

CRC_POLYNOMIAL = 0x95AC9329AC4BC9B5


def crc64(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (CRC_POLYNOMIAL * (crc & 1))
    return crc


def sealed(body: bytes) -> bytes:
    """A payload that RESTORE's own checks accept, on any server."""
    body += struct.pack("<H", 9)
    return body + struct.pack("<Q", crc64(body))


def length(number: int) -> bytes:
    return b"\x81" + struct.pack(">Q", number)


def module_value(name: str, version: int, *fields: int | float | bytes) -> bytes:
    alphabet = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
    type_id = sum(alphabet.index(char) << 6 * (8 - at) for at, char in enumerate(name))
    body = b"\x07" + length(type_id << 10 | version)
    for field in fields:
        if isinstance(field, int):
            body += b"\x02" + length(field)
        elif isinstance(field, float):
            body += b"\x04" + struct.pack("<d", field)
        else:
            body += b"\x05" + length(len(field)) + field
    return sealed(body + b"\x00")


def native_header(
    *,
    version: int = 1,
    capacity: int = 40,
    layers: int = 1,
    parts: int = 1,
    lanes: int = 6,
    lines: int = 1,
    items: int = 1,
) -> bytes:
    """The header of a one-layer filter, written from docs/format.md."""
    body = b"IRONBLM" + struct.pack("<BBBdQHQ", version, 1, 0, 0.01, capacity, 2, 0)
    body += struct.pack("<BHHd", 0, layers, 0, 0.0)
    body += struct.pack("<BBBQQQ", parts, lanes, 0, lines, 40, items)
    return body + struct.pack("<Q", xxhash.xxh3_64_intdigest(body))


def redisbloom_header(
    *, layers: int = 1, options: int = 5, size: int = 8, bits: int = 64, hashes: int = 8
) -> bytes:
    layer = struct.pack("<QQQddIQB", size, bits, 0, 0.005, 11.0, hashes, 5, 0)
    return struct.pack("<QIII", 0, layers, options, 2) + layer
