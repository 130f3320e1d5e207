"""Writes frames as .png, .gif or .mp4, one at a time, so that memory does not grow with them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import GifImagePlugin, Image

from ..._util.files import PathLike, atomic_write
from ..._util.optional import require

Draw: TypeAlias = Callable[[int], Image.Image]

DEFAULT_FPS = {".png": 1, ".gif": 20, ".mp4": 30}
GIF_FPS = 50  # browsers slow down a GIF that is faster
_PALETTE_FRAMES = 4  # that a GIF's colours are chosen from
_UNCHANGED = 255  # the index of the transparent colour


def write_frames(
    path: PathLike,
    suffix: str,
    draw: Draw,
    frames: Sequence[int],
    fps: float,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Writes `draw(frame)` for each of `frames`. One that repeats the last is not drawn again."""
    spans = [(frame, len(list(repeats))) for frame, repeats in groupby(frames)]
    early: dict[int, Image.Image] = {}

    def images() -> Iterator[tuple[Image.Image, int]]:
        for done, (frame, repeats) in enumerate(spans, 1):
            yield early.pop(frame, None) or draw(frame), repeats
            if progress:
                progress(done, len(spans))

    with atomic_write(path) as file:
        if suffix == ".png":
            draw(frames[0]).save(file, "PNG")
        elif suffix == ".gif":
            chosen = np.unique(np.linspace(0, len(spans) - 1, _PALETTE_FRAMES).astype(int))
            early.update({spans[i][0]: draw(spans[i][0]) for i in chosen})
            _write_gif(file, images(), _palette(list(early.values())), fps)
        else:
            _write_mp4(file, images(), fps)


def _palette(samples: list[Image.Image]) -> Image.Image:
    """Chooses 255 colours, by median cut, for all the frames.

    Each colour counts by the root of its number of pixels, so that a small prop keeps its own.
    """
    pixels = np.concatenate([np.asarray(each).reshape(-1, 3) for each in samples]).astype(np.int32)
    packed, counts = np.unique((pixels << (16, 8, 0)).sum(axis=1), return_counts=True)
    packed = np.repeat(packed, np.sqrt(counts).astype(int))
    spread = (packed[None, :, None] >> (16, 8, 0) & 255).astype(np.uint8)
    return Image.fromarray(spread).quantize(_UNCHANGED, Image.Quantize.MEDIANCUT, kmeans=2)


def _write_gif(
    file: BinaryIO, images: Iterator[tuple[Image.Image, int]], palette: Image.Image, fps: float
) -> None:
    """Writes a looping GIF. A frame holds only the pixels that differ from the frame before."""
    before, shown = None, 0
    for image, repeats in images:
        indexed = image.quantize(palette=palette, dither=Image.Dither.NONE)
        now = np.asarray(indexed)
        if before is None:
            table = palette.getpalette() or []
            indexed.putpalette(table + [0] * (768 - len(table)))
            file.writelines(
                GifImagePlugin.getheader(indexed, info={"loop": 0, "optimize": False})[0]
            )
        changed = np.ones(now.shape, bool) if before is None else now != before
        box = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
        patch = Image.fromarray(np.where(changed, now, np.uint8(_UNCHANGED))).crop(box)
        hundredths = round(100 * (shown + repeats) / fps) - round(100 * shown / fps)
        timing = {"duration": 10 * min(hundredths, 65535), "disposal": 1}
        file.writelines(GifImagePlugin.getdata(patch, box[:2], transparency=_UNCHANGED, **timing))
        before, shown = now, shown + repeats
    file.write(b";")


def _write_mp4(file: BinaryIO, images: Iterator[tuple[Image.Image, int]], fps: float) -> None:
    """Writes H.264 in yuv420p, whose sides must be even. One thread keeps the bytes the same."""
    av = require("av", "video")
    with av.open(file, "w", format="mp4") as container:
        settings = {"crf": "19", "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), settings)
        codec, shown = stream.codec_context, 0
        codec.pix_fmt, codec.thread_count = "yuv420p", 1
        codec.colorspace = codec.color_primaries = codec.color_trc = codec.color_range = 1  # BT.709
        for image, repeats in images:
            image = image.crop((0, 0, image.width // 2 * 2, image.height // 2 * 2))
            if not shown:
                codec.width, codec.height = image.size
            frame = av.VideoFrame.from_image(image).reformat(
                format="yuv420p", dst_colorspace="ITU709"
            )
            for _ in range(repeats):
                frame.pts, shown = shown, shown + 1
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
