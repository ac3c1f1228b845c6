"""The Python side of the file tests: `files.py FUNCTION FOLDER`."""

import json
import os
import sys
import warnings
import zipfile

import ml_dtypes
import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
POINT = [("x", "<f4"), ("y", "<f4")]
HIT = [("at", POINT), ("größe", "<u2"), ("colour", "u1", (2, 3))]


def ramp(dtype):
    return np.arange(24).reshape(2, 3, 4).astype(dtype)


def complexes(dtype):
    return np.array([1 + 2j, -3.5j], dtype)


def hits(dtype):
    out = np.zeros(6, dtype)
    n = np.arange(6)
    out["at"]["x"], out["at"]["y"], out["größe"] = n, -n - 0.5, 300 + n
    out["colour"] = [[[i, 2, 3], [4, 5, 6]] for i in n]
    return out.reshape(2, 3)


def write():
    for code in NUMBERS:
        for order, mark in [("little", "<"), ("big", ">")]:
            np.save(f"{code}-{order}-c.npy", ramp(mark + code))
            np.save(f"{code}-{order}-f.npy", np.asfortranarray(ramp(mark + code)))
    np.save("bool.npy", np.array([True, False, True]))
    np.save("scalar.npy", np.float64(2.5))
    np.save("empty.npy", np.zeros((0, 3), "f4"))
    np.save("c8.npy", complexes("<c8"))
    np.save("c16.npy", complexes(">c16"))
    np.save("hits.npy", hits(HIT))
    np.save("hits-big.npy", hits(np.dtype(HIT).newbyteorder(">")))
    np.save("hits-fortran.npy", np.asfortranarray(hits(HIT)))
    shuffled = [HIT[1], (("a title", "at"), POINT[::-1]), HIT[2]]
    np.save("hits-padded.npy", hits(np.dtype(shuffled, align=True)))
    np.save("pairs.npy", np.array([(1, 2), (3, 4)], "i2,u2"))
    for major in [2, 3]:
        with open(f"hits-v{major}.npy", "wb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            np.lib.format.write_array(file, hits(HIT), (major, 0))
    with open("two.npy", "wb") as file:
        np.save(file, np.int32([1, 2]))
        np.save(file, np.float32([3]))
    np.save("objects.npy", np.array([{}, None]))
    np.save("text.npy", np.array(["abc"]))
    np.save("rank9.npy", np.zeros((1,) * 9))
    deep = "u1"
    for _ in range(6):
        deep = [("f0", deep)]
    np.save("deep.npy", np.uint8([7, 8]).view(np.dtype(deep)))
    odd = [((1.5, "it's"), "u1"), ((b"title", 'a "\\\n\x01'), "u1"), ("π😀", "u1")]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        np.save("names.npy", np.zeros(1, odd))
    write_archives()
    write_shards()

    tensors = {code: ramp(code) for code in NUMBERS} | {
        "bf16": ramp(ml_dtypes.bfloat16),
        "c8": complexes("c8"),
        "model.mask": np.array([True, False]),
        "scalar": np.array(2.5),
        "empty": np.zeros((0, 3), "f4"),
        "e4m3": np.array([-448, 2**-9], ml_dtypes.float8_e4m3fn),
        "e5m2": np.array([57344, -np.inf], ml_dtypes.float8_e5m2),
        "scales": np.ones(2, ml_dtypes.float8_e8m0fnu),
    }
    save_file(tensors, "all.safetensors", {"format": "np"})


def write_archives():
    arrays = {code: ramp(code) for code in NUMBERS} | {
        "hits": hits(HIT),
        "layer/größe.npy": np.asfortranarray(ramp(">f4")),
        "scalar": np.float64(2.5),
        "empty": np.zeros((0, 3), "f4"),
        "objects": np.array([{}, None]),
    }
    np.savez("archive.npz", np.array([True, False]), **arrays)
    np.savez_compressed("compressed.npz", np.array([True, False]), **arrays)
    np.savez_compressed("zeros.npz", zeros=np.zeros(20_000_000, "u1"))
    np.savez("nothing.npz")

    class Pipe:
        """Cannot seek, so each member's sizes follow its data."""

        def __init__(self, file):
            self.read, self.write, self.flush = None, file.write, file.flush

    with open("piped.npz", "wb") as file:
        np.savez_compressed(Pipe(file), np.array([True, False]), **arrays)

    np.savez("appended.npz", x=np.uint8([1]))
    with zipfile.ZipFile("appended.npz", "a") as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        archive.writestr("notes.txt", "not an array")
        with archive.open("x.npy", "w") as member:
            np.save(member, np.uint8([2]))
    same(np.load("appended.npz")["x"], np.uint8([2]))

    with open("u1-little-c.npy", "rb") as file:
        whole = file.read()
    huge = whole.replace(b"(2, 3, 4), }" + b" " * 4, b"(4000000000,), }")
    for name, member, content, method in [
        ("long.npz", "x.npy", whole + bytes(1_000_000), zipfile.ZIP_DEFLATED),
        ("huge.npz", "x.npy", huge, zipfile.ZIP_DEFLATED),
        ("bzip2.npz", "x.npy", whole, zipfile.ZIP_BZIP2),
        ("model.pt", "model/data.pkl", b"", zipfile.ZIP_STORED),
    ]:
        with zipfile.ZipFile(name, "w", method) as archive:
            archive.writestr(member, content)


def write_shards():
    os.makedirs("model", exist_ok=True)
    index = {"metadata": {"total_size": 1008}, "weight_map": {}}
    for number, codes in enumerate([NUMBERS[:4], NUMBERS[4:5], NUMBERS[5:]], 1):
        shard = f"model-{number:05}-of-00003.safetensors"
        tensors = {code: ramp(code) for code in codes}
        save_file(tensors, f"model/{shard}", {"format": "pt"})
        index["weight_map"] |= dict.fromkeys(codes, shard)
    with open("model/model.safetensors.index.json", "w") as file:
        json.dump(index, file, indent=2)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def check_npy():
    for code in NUMBERS:
        same(np.load(f"{code}.npy"), ramp(code))
    fortran = np.load("fortran.npy")
    same(fortran, ramp("f4").T)
    assert fortran.flags.f_contiguous
    same(np.load("flipped.npy", mmap_mode="r"), ramp("f4")[:, ::-1])
    same(np.load("pixels.npy"), np.uint8([[1, 2, 3], [4, 5, 6]]))
    same(np.load("bool.npy").view("u1"), np.uint8([1, 0, 1]))
    assert np.load("bool.npy").dtype == bool
    same(np.load("scalar.npy"), np.array(2.5))
    same(np.load("empty.npy"), np.zeros((0, 3), "f4"))
    same(np.load("complex.npy"), complexes("c16"))
    same(np.load("hits.npy"), hits(HIT))
    same(np.load("pairs.npy"), np.array([(1, 2), (3, 4)], "i2,u2"))


def check_safetensors():
    tensors = load_file("ours.safetensors")
    for code in NUMBERS:
        same(tensors.pop(code), ramp(code))
    same(tensors.pop("bf16"), ramp(ml_dtypes.bfloat16))
    same(tensors.pop("flipped"), ramp("f4")[:, ::-1])
    same(tensors.pop("c8"), complexes("c8"))
    same(tensors.pop("scalar"), np.array(2.5))
    same(tensors.pop("empty"), np.zeros((0, 3), "f4"))
    same(tensors.pop('a "näme"\n'), np.uint8([[1, 2, 3]]))
    assert not tensors
    with safe_open("ours.safetensors", "np") as file:
        assert file.metadata() == {"note": '"}\\'}


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    globals()[sys.argv[1]]()
