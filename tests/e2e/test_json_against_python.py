"""The JSON reader and writer against Python's json, on seeded values and damaged copies of them."""

import json
import math
import random
import struct
import subprocess

from harness import BUILD, PATIENCE

CHARACTERS = [(0, 0x20), (0x20, 0x80), (0x80, 0x800), (0x800, 0xD800), (0xE000, 0x110000)]
SPLICES = [
    *(bytes([byte]) for byte in b'"\\/,:[]{}-+.eE019 \t\r\n\f\0\x7f\x80\xc0\xff'),
    *rb'\u \ud800 \udc00 \u0000 NaN Infinity null e999 e-999 "": "a":0,'.split(),
    *(b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xef\xbb\xbf", b"\xe0\x80\x80"),
]


def make_text(rng):
    return "".join(chr(rng.randrange(*rng.choice(CHARACTERS))) for _ in range(rng.randrange(6)))


def make_float(rng):
    number = rng.choice(
        [
            struct.unpack("d", rng.randbytes(8))[0],
            rng.uniform(-1, 1) * 10.0 ** rng.randrange(-8, 20),
            round(rng.uniform(-1000, 1000), rng.randrange(6)),
            math.ldexp(1, rng.randrange(-1074, 1024)),
        ]
    )
    return number if math.isfinite(number) else -0.0


def make_value(rng, depth=3):
    match rng.randrange(7 if depth else 5):
        case 0:
            return rng.choice([None, True, False, "a"])
        case 1:
            return rng.choice([1, -1]) * rng.getrandbits(rng.choice([4, 53, 63, 64, 200]))
        case 2:
            return rng.choice([1, -1]) * 2 ** rng.choice([53, 63, 64]) + rng.randrange(-2, 3)
        case 3:
            return make_float(rng)
        case 4:
            return make_text(rng)
        case 5:
            return [make_value(rng, depth - 1) for _ in range(rng.randrange(5))]
    keys = ["a", *(make_text(rng) for _ in range(rng.choice([0, 2, 20]) if depth == 3 else 1))]
    return {key: make_value(rng, depth - 1) for key in keys}


def make_document(rng):
    style = {"ensure_ascii": rng.random() < 0.5, "indent": rng.choice([None, None, 1, "\t"])}
    return json.dumps(make_value(rng), **style).encode()


def make_numeral(rng):
    whole, fraction = (rng.randrange(10 ** rng.choice([1, 8, 16, 30, 900])) for _ in range(2))
    power = rng.choice([rng.randrange(-25, 25), rng.randrange(-345, 320) - len(str(whole))])
    return f"{whole}.{fraction}{rng.choice('eE')}{power}".encode()


def damage(rng, document):
    at = rng.randrange(len(document) + 1)
    splice = rng.choice([b"", rng.choice(SPLICES), rng.choice(SPLICES), rng.randbytes(1)])
    return document[:at] + splice + document[at + rng.choice([0, 0, 1, 1, 5]) :]


def without_duplicates(pairs):
    if len(dict(pairs)) != len(pairs):
        raise ValueError("duplicate key")
    return dict(pairs)


def as_python_writes(document):
    """None if Python refuses it, or finds NaN, infinity, a lone surrogate or a duplicate key."""
    try:
        value = json.loads(document.decode(), object_pairs_hook=without_duplicates)
        style = {"allow_nan": False, "separators": (",", ":")}
        return [json.dumps(value, ensure_ascii=only, **style).encode() for only in (False, True)]
    except ValueError:
        return None


def count_accepted_as_by_python(documents):
    done = subprocess.run(
        [BUILD / "tests/json_echo"],
        input="".join(f"{document.hex()}\n" for document in documents).encode(),
        stdout=subprocess.PIPE,
        timeout=PATIENCE,
        check=True,
    )
    lines = done.stdout.split(b"\n")[:-1]
    for document, *written in zip(documents, lines[::2], lines[1::2], strict=True):
        assert (None if written[0] == b"!" else written) == as_python_writes(document), document
    return len(documents) - lines[::2].count(b"!")


def test_values_are_written_back_byte_for_byte_as_python_writes_them():
    rng = random.Random(1)
    assert count_accepted_as_by_python([make_document(rng) for _ in range(5000)]) == 5000


def test_long_numerals_round_to_the_float_that_python_reads():
    rng = random.Random(2)
    assert count_accepted_as_by_python([make_numeral(rng) for _ in range(5000)]) > 4000


def test_damaged_text_is_refused_exactly_when_strict_python_refuses_it():
    rng = random.Random(3)
    documents = [make_document(rng) for _ in range(2000)]
    damaged = [damage(rng, document) for document in documents for _ in range(10)]
    assert 2000 < count_accepted_as_by_python(damaged) < 18000
