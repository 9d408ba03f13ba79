"""The mode switch, the two or three pictures, and the examples."""

import gradio as gr

from ..errors import InputError
from .examples import Example, chosen_example, example_strip
from .hosting import LIGHT
from .widgets import Slot, Upload, Values, as_listener, clickable

TWO, THREE = "Two pictures", "Three pictures"


class PicturesPanel:
    def __init__(self, examples: list[Example]) -> None:
        hint = "With three, one artwork gives the brushwork and another the shape."
        self.mode = gr.Radio([TWO, THREE], value=TWO, label="Mode", show_label=False, info=hint)
        with gr.Row(elem_classes="slots"):
            self.photo = Slot("Photo", "Drop a photo", "photo")
            self.style = Slot("Artwork", "Drop a painting", "style")
            self.shape = Slot("Shape", "Drop the artwork to take the shape from", "geometry", visible=False)
        strip, slots = (
            clickable(value=example_strip(examples), elem_id="examples"),
            (self.photo, self.style, self.shape),
        )
        self.inputs = {self.mode, *(slot.state for slot in slots)}

        def load_example(event: gr.EventData) -> Values:
            example = chosen_example(examples, event.choice)
            updates: Values = {self.mode: THREE if len(example) == 3 else TWO}
            for slot, path in zip(slots, example, strict=False):
                updates |= dict(zip(slot.outputs, slot.show(Upload.open(path)), strict=True))
            return updates

        self.mode.change(lambda mode: gr.update(visible=mode == THREE), self.mode, self.shape.column, **LIGHT)
        outputs = [self.mode, *(output for slot in slots for output in slot.outputs)]
        self.example_loaded = strip.select(as_listener(load_example), None, outputs, **LIGHT)

    def can_warp(self, values: Values) -> bool:
        return bool(values[self.photo.state] and values[self._shape_slot(values).state])

    def shape_if_any(self, values: Values) -> Upload | None:
        return values[self._shape_slot(values).state]

    def photo_and_shape(self, values: Values) -> tuple[Upload, Upload]:
        return self.need(self.photo, values), self.need(self._shape_slot(values), values)

    @staticmethod
    def need(slot: Slot, values: Values) -> Upload:
        if values[slot.state] is None:
            raise InputError(f"The {slot.title} box is empty. Drop a picture on it, or click an example.")
        return values[slot.state]

    def _shape_slot(self, values: Values) -> Slot:
        return self.shape if values[self.mode] == THREE else self.style
