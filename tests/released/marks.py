"""The marks by which 0.1.0 remembers consent: an empty file each, named for a hash of what was agreed to."""

import hashlib
import json

from tests.support.projects import write


def config_mark(path, sentences):
    return _digest(["config", str(path), list(sentences)])


def run_marks(crossfire, sentences):
    started_at = crossfire.journal()[0]["at"]
    return {_digest(["run", started_at, sentence]) for sentence in sentences}


def marks_of(crossfire):
    return {path.name for path in _folder(crossfire).glob("*")}


def put_marks(crossfire, marks):
    write(_folder(crossfire), dict.fromkeys(marks, ""))


def _digest(subject):
    return hashlib.sha256(json.dumps(subject).encode()).hexdigest()


def _folder(crossfire):
    return crossfire.home / ".config/crossfire/trusted"
