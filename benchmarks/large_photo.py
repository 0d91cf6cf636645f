"""The peak memory of drawing a photo enlarged to 100 megapixels, beside that of the photo itself.

python benchmarks/large_photo.py MODEL STYLE PHOTO
"""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import ExifTags, Image


def enlarge(photo: str, path: Path) -> None:
    """Stored on its side, as a phone would."""
    picture, exif = Image.open(photo).transpose(Image.Transpose.ROTATE_90), Image.Exif()
    ratio, exif[ExifTags.Base.Orientation] = (1e8 / picture.width / picture.height) ** 0.5, 6
    picture.resize((round(picture.width * ratio), round(picture.height * ratio))).save(
        path, exif=exif
    )


def gigabytes(*arguments: object) -> float:
    child = subprocess.Popen(
        ["polystyle", "stylize", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    model, style, photo = sys.argv[1:]
    with TemporaryDirectory() as scratch:
        with ProcessPoolExecutor(1) as apart:  # a child's peak would count this process's
            apart.submit(enlarge, photo, large := Path(scratch) / "large.jpg").result()
        common = ("--model", model, "--style", style, "--out", scratch)
        usual = gigabytes(photo, *common)
        for flags in ([], ["--whole"], ["--whole", "--scene"]):
            peak = gigabytes(large, *common, *flags)
            print(
                f"{' '.join(flags) or 'the face'}: {peak:.2f} GB, {peak / usual:.1f} x the small photo's"
            )
