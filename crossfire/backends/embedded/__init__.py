"""`local:` seats: a model that runs inside this process, on llama.cpp."""

from crossfire.backends.embedded.backend import EmbeddedBackend

__all__ = ["EmbeddedBackend"]
