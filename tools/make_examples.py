"""Paints the artworks in examples/: each has the composition of one public-domain picture and the brushwork of another.

python tools/make_examples.py PAINTINGS_DIR
"""

import sys
from pathlib import Path

import geostyle

EXAMPLES = {
    "after_jawlensky": ("portrait_jawlensky_head_of_a_girl", "portrait_van_gogh_bandaged_ear"),
    "after_klee": ("portrait_klee_senecio", "portrait_jawlensky_head_of_a_girl"),
    "after_van_gogh": ("portrait_van_gogh_self_1889", "texture_van_gogh_starry_night"),
    "wheat_field_by_night": ("texture_van_gogh_wheat_field_cypresses", "texture_van_gogh_starry_night"),
    "auvers_after_hokusai": ("building_van_gogh_church_at_auvers", "texture_hokusai_great_wave"),
}

if __name__ == "__main__":
    for name, sources in EXAMPLES.items():
        composition, brushwork = (Path(sys.argv[1], f"{source}.jpg") for source in sources)
        result = geostyle.stylize(composition, brushwork, warp="none", size=768, alpha=2)
        result.save(Path(__file__).parent.parent / "examples" / f"{name}.jpg", quality=88, subsampling=0)
