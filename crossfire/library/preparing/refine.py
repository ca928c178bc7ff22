"""Prepares a run of the refinement loop."""

from crossfire import service
from crossfire.formats.refine.flow import FORMAT
from crossfire.formats.refine.options import RefineOptions
from crossfire.service.inputs import Request

COUNTS = ("num_generators", "num_reviewers_per_candidate", "num_rounds", "early_stop_threshold")
SWITCHES = ("enrich", "early_stop", "final_pick")


def prepare(request: Request) -> service.Session:
    flags, files = request.flags, request.context_files
    given = {"TASK": flags["task"], "--instruction": flags["instruction"]}
    words = request.text("instruction", given, "--instruction-file", flags["instruction_file"])
    subjects = 1 if flags["mode"] in ("edit", "check") else 0  # the first file is then the text being worked on
    subject, documents = request.read(files[:subjects]), request.read(files[subjects:])
    chosen = {name: flags[name] for name in ("mode", *SWITCHES, *COUNTS) if flags[name] is not None}
    return request.start(FORMAT, RefineOptions(instruction=words, subject=tuple(subject), **chosen), documents)
