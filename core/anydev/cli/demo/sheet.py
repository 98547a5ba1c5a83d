"""Lays the picture and the filters' results out on one sheet."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from anydev.cli.demo.reference import BINS, Filtered, Words, unpack

_PANEL = 800  # a picture's longer side on the sheet
_SHORTEST = 256
_MARGIN, _CAPTION = 16, 32
_PAPER, _INK = (18, 18, 26), (228, 228, 236)


def compose(picture: Image.Image, results: Filtered, target: str) -> Image.Image:
    """Return a sheet of four captioned panels. `target` is the device that ran the filters."""
    scale = _PANEL / max(picture.size)
    fitted = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    width, height = (max(side, _SHORTEST) for side in fitted)
    resample = Image.Resampling.NEAREST if scale > 2 else Image.Resampling.LANCZOS
    blurred = Image.fromarray(unpack(results.blur))
    panels = {
        f"input, {picture.width} x {picture.height}": picture.resize(fitted, resample),
        f"blur, on {target}": blurred.resize(fitted, resample),
        "edges": _brightened(results.edges).resize(fitted, resample),
        "histogram of brightness": _bars(results.histogram, width, height),
    }
    step_x, step_y = width + _MARGIN, height + _CAPTION + _MARGIN
    sheet = Image.new("RGB", (2 * step_x + _MARGIN, 2 * step_y + _MARGIN), _PAPER)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(20)
    for index, (caption, panel) in enumerate(panels.items()):
        x, y = _MARGIN + index % 2 * step_x, _MARGIN + index // 2 * step_y
        draw.text((x, y), caption, _INK, font)
        sheet.paste(panel, (x, y + _CAPTION))
    return sheet


def _brightened(strength: Words) -> Image.Image:
    """Stretch the edges so that the strongest are white, however soft the picture."""
    white = max(float(np.percentile(strength, 99)), 16)
    levels = [min(255, round(255 * level / white)) for level in range(256)]
    return Image.fromarray(strength.astype(np.uint8)).point(levels)


def _bars(counts: Words, width: int, height: int) -> Image.Image:
    chart = Image.new("RGB", (width, height), (30, 30, 42))
    draw = ImageDraw.Draw(chart)
    for level, count in enumerate(counts.tolist()):
        if count:
            top = (height - 1) * (1 - 0.95 * count / int(counts.max()))
            left, right = level * width // BINS, (level + 1) * width // BINS - 1
            colour = (90 + level * 165 // 255, 70 + level * 165 // 255, 170)
            draw.rectangle((left, top, right, height - 1), colour)
    return chart
