"""Step 1 of labelling portraits: MediaPipe's face mesh and person mask for the largest face of each picture.

Runs in an environment of its own, since MediaPipe needs an older NumPy:

    pip install mediapipe==0.10.21
    python tools/find_faces.py OUT_DIR PICTURE_DIR...

Writes a crop around each face as NAME.jpg, with NAME.npz beside it. Pictures with no person at all are copied to
OUT_DIR/backdrops.
"""

import shutil
import sys
from pathlib import Path

import mediapipe as mp
import numpy as np
from PIL import Image

SMALLEST_FACE, SIDE = 42, 640


def main(out: Path, folders: list[Path]) -> None:
    (out / "backdrops").mkdir(parents=True, exist_ok=True)
    pose = mp.solutions.pose.Pose(static_image_mode=True, min_detection_confidence=0.35)
    detector = mp.solutions.face_detection.FaceDetection(model_selection=1, min_detection_confidence=0.6)
    mesh = mp.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
    segmenter = mp.solutions.selfie_segmentation.SelfieSegmentation(model_selection=0)
    for path in sorted(path for folder in folders for path in folder.glob("*.jpg")):
        image = Image.open(path).convert("RGB")
        boxes = [
            face.location_data.relative_bounding_box for face in detector.process(np.array(image)).detections or []
        ]
        if not boxes:
            if not pose.process(np.array(image)).pose_landmarks:
                shutil.copyfile(path, out / "backdrops" / path.name)
            continue
        box = max(boxes, key=lambda box: box.width)
        width = box.width * image.width
        if width < SMALLEST_FACE:
            continue
        x, y = (box.xmin + box.width / 2) * image.width, (box.ymin + box.height / 2) * image.height
        corners = np.clip([x - 1.5 * width, y - 1.6 * width, x + 1.5 * width, y + 2 * width], 0, image.size * 2)
        crop = image.crop(tuple(corners.round().astype(int).tolist()))
        crop = crop.resize([round(n * SIDE / max(crop.size)) for n in crop.size], Image.Resampling.LANCZOS)
        if faces := mesh.process(np.array(crop)).multi_face_landmarks:
            points = [(point.x * crop.width, point.y * crop.height) for point in faces[0].landmark]
            person = segmenter.process(np.array(crop)).segmentation_mask > 0.5
            crop.save(out / f"{path.stem}.jpg", quality=95)
            np.savez_compressed(out / f"{path.stem}.npz", points=points, person=person)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(folder) for folder in sys.argv[2:]])
