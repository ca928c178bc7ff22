"""`local:` seats: a model on llama.cpp's own server, inside this process."""

from crossfire.backends.embedded.backend import EmbeddedBackend

__all__ = ["EmbeddedBackend"]
