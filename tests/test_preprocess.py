"""Runs a preprocessing example on pictures as people save them, and on bad files.

Usage: PREPROCESS=path/to/example python -m unittest tests/test_preprocess.py
"""

import os
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

ORIENTATION = 0x0112


def run(*arguments):
    command = [os.environ["PREPROCESS"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def noise(*shape):
    return np.random.default_rng(1).integers(0, 256, shape, dtype=np.uint8)


def smooth(height, width):
    """A picture that JPEG decoders agree on, and that looks different each way up."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return Image.fromarray((np.dstack([y, x, x * y]) * 255).astype(np.uint8))


def weights(extent):
    """The matrix of a bilinear resize: a tent around each output's centre."""
    centres = np.clip((np.arange(224) + 0.5) * extent / 224 - 0.5, 0, extent - 1)
    return np.maximum(1 - np.abs(centres[:, None] - np.arange(extent)), 0)


def expected(path):
    with Image.open(path) as stored:
        upright = ImageOps.exif_transpose(stored)
    if upright.mode == "I;16":
        pixels = np.dstack([np.asarray(upright) / 257] * 3).round()
    else:
        pixels = np.asarray(upright.convert("RGBA"), dtype=float)[..., :3]
    small = (
        weights(upright.height) @ pixels.transpose(2, 0, 1) @ weights(upright.width).T
    )
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[
        ..., None, None
    ]
    return (small / 255 - mean) / deviation


class Preprocess(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.output = self.folder / "batch.npy"

    def save(self, name, image, **options):
        image.save(self.folder / name, **options)
        return self.folder / name

    def turned(self, name, image, tag):
        exif = Image.Exif()
        exif[ORIENTATION] = tag
        return self.save(name, image, exif=exif)

    def check(self, paths, measure, limit):
        result = run(*paths, "-o", self.output)
        self.assertEqual(result.returncode, 0, result.stderr)
        batch = np.load(self.output)
        self.assertEqual(
            (batch.dtype, batch.shape), (np.float16, (len(paths), 3, 224, 224))
        )
        for path, values in zip(paths, batch, strict=True):
            self.assertLess(measure(np.abs(values - expected(path))), limit, path.name)
        means = result.stdout.split("means")[1].split("]")[0].replace("[", "").split()
        np.testing.assert_allclose(
            np.float64(means), batch.mean((0, 2, 3), float), atol=2e-4
        )

    def test_every_kind_of_png(self):
        colour = Image.fromarray(noise(300, 211, 4))
        modes = ["RGB", "RGBA", "L", "LA", "P", "1"]
        paths = [self.save(f"{mode}.png", colour.convert(mode)) for mode in modes]
        paths += [
            self.save("deep.png", Image.fromarray(noise(40, 100).view(np.uint16))),
            self.save("dot.png", Image.fromarray(noise(1, 1, 3))),
            self.save("strip.png", Image.fromarray(noise(1, 40_001, 3))),
            self.save("a png, named ü.jpg", colour, format="PNG"),
            self.turned("turned.png", colour, 6),
        ]
        self.check(paths, np.max, 0.005)

    def test_every_kind_of_jpeg(self):
        picture = smooth(201, 317)
        paths = [self.turned(f"{tag}.jpg", picture, tag) for tag in range(1, 9)]
        paths += [
            self.save("progressive.jpg", picture, progressive=True),
            self.save("restarts.jpg", picture, restart_marker_rows=1),
            self.save("grey.jpg", picture.convert("L")),
            self.save("print.jpg", picture.convert("CMYK")),
            self.save("dot.jpg", smooth(1, 1)),
            self.save("wide.jpg", smooth(8, 20_000)),
            self.save("trailer.jpg", picture),
        ]
        paths[-1].write_bytes(paths[-1].read_bytes() + b"a phone's extra data")
        self.check(paths, np.mean, 0.02)

    def test_stray_bytes_between_jpeg_segments(self):
        picture, paths = smooth(64, 96), []
        for progressive in [False, True]:
            whole = self.save("x.jpg", picture, progressive=progressive).read_bytes()
            for marker in [b"\xdb", b"\xc4", b"\xda", b"\xd9"]:
                for find in [whole.index, whole.rindex]:
                    for stray in [bytes(4), b"\xff" * 5, b"stray" * 20]:
                        at = find(b"\xff" + marker)
                        paths.append(self.folder / f"{len(paths)}.jpg")
                        paths[-1].write_bytes(whole[:at] + stray + whole[at:])
        self.check(paths, np.mean, 0.02)
        cut = self.folder / "cut.jpg"
        cut.write_bytes(paths[0].read_bytes()[:-100])
        self.assertIn("truncated", run(cut).stderr)

    def test_the_output_is_written_through_links_and_pipes(self):
        link, pipe = self.folder / "link.npy", self.folder / "pipe"
        link.symlink_to(self.output.name)
        for _ in ["to no file", "to a file"]:
            self.assertEqual(run("-o", link).returncode, 0)
            self.assertTrue(link.is_symlink())
            self.assertEqual(self.output.stat().st_mode & 0o111, 0)
        os.mkfifo(pipe)
        command = [os.environ["PREPROCESS"], "-o", pipe]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL):
            self.assertEqual(pipe.read_bytes(), self.output.read_bytes())
        self.assertTrue(pipe.is_fifo())

    def test_the_output_replaces_nothing_but_a_batch(self):
        first, second = (self.save(f"{name}.jpg", smooth(8, 8)) for name in "ab")
        link, notes = self.folder / "link.npy", self.folder / "notes.txt"
        link.symlink_to(first)
        notes.write_text("mine")
        for output, *inputs in [[first, second], [first], [link, first], [notes]]:
            before = output.read_bytes()
            result = run("-o", output, *inputs)
            self.assertEqual(result.returncode, 1)
            self.assertIn(f"{output.name}: -o would overwrite", result.stderr)
            self.assertEqual(output.read_bytes(), before)
        for _ in ["new", "again"]:
            self.assertEqual(run("-o", self.folder / "batch").returncode, 0)

    def test_no_picture_gives_a_pattern(self):
        self.assertEqual(run("-o", self.output).returncode, 0)
        self.assertGreater(np.load(self.output).std(dtype=float), 0.5)

    def test_a_bad_file_is_named_and_the_output_is_kept(self):
        picture = Image.fromarray(noise(64, 64, 3))
        good = self.save("good.png", picture)
        png, jpeg = good.read_bytes(), self.save("good.jpg", picture).read_bytes()
        layered = self.save("layered.jpg", picture, progressive=True).read_bytes()
        header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
        huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
        cases = {
            "missing.png": (None, "No such file"),
            "empty.png": (b"", "not a PNG or JPEG"),
            "page.jpg": (b"<html>Not found</html>", "not a PNG or JPEG"),
            "half.png": (png[: len(png) // 2], "end of file"),
            "half.jpg": (jpeg[: len(jpeg) // 2], "truncated"),
            "nearly.jpg": (jpeg[:-40], "truncated"),
            "half-layered.jpg": (layered[: len(layered) // 2], "truncated"),
            "huge.png": (huge, "60000 x 60000 is over the limit"),
        }
        self.output.write_bytes(b"earlier")
        for name, (content, cause) in cases.items():
            with self.subTest(name):
                if content is not None:
                    (self.folder / name).write_bytes(content)
                result = run(good, self.folder / name, "-o", self.output)
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr, rf"\Aerror: .*{name}: .*{cause}.*\n\Z")
                self.assertEqual(self.output.read_bytes(), b"earlier")
