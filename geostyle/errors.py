"""The errors that users see. Each message names the cause and, where there is one, the cure."""


class GeostyleError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(GeostyleError, ValueError):
    """A picture, file or setting that cannot be used."""


class ModelError(GeostyleError, RuntimeError):
    """A pretrained model that could not be fetched or read."""


class RenderError(GeostyleError, RuntimeError):
    """A job that ran out of memory or lost its numbers."""


class NoFaceError(InputError):
    """A picture in which the portrait parser finds no face."""
