"""Crops the three plates that the shipped engravers learn from out of their book pages.

python tools/crop_plates.py ENGRAVINGS_DIR OUT_DIR
"""

import sys
from pathlib import Path

from geostyle import load_image

PLATES = {
    "1-lowell": ("lowell_wood_engraving_1883", (60, 40, 1080, 1300)),
    "2-durer": ("durer_melanchthon_1526", (200, 150, 1980, 2060)),
    "3-mellan": ("mellan_sudarium_1649", (330, 420, 1850, 2330)),
}

if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    for name, (page, box) in PLATES.items():
        load_image(Path(sys.argv[1], f"{page}.jpg")).crop(box).save(Path(sys.argv[2], f"{name}.png"))
