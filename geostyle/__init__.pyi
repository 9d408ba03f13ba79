from .errors import GeostyleError, InputError, ModelError, NoFaceError, RenderError
from .geometry.warp import Alignment, Warp
from .imaging.regions import Regions
from .intaglio.engraving import Engraving
from .pipeline.aligning import align, save_morph
from .pipeline.engraving import engrave
from .pipeline.segmenting import segment
from .pipeline.stylizing import stylize, stylize_steps
from .runtime.progress import Progress
from .segmentation.mask_files import load_regions
from .settings import Cut
from .storage.images import load_image
from .storage.metadata import save_result
