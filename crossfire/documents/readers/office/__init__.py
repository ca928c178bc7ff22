"""DOCX, XLSX and PPTX as Markdown. anydoc converts them, after what it would drop or misread has been rewritten."""

from collections.abc import Callable

import anydoc

from crossfire.documents.readers.extraction import TOO_LARGE, Extracted, NotReadable
from crossfire.documents.readers.office.docx import read_docx
from crossfire.documents.readers.office.package import DAMAGED, Package
from crossfire.documents.readers.office.pptx import read_pptx
from crossfire.documents.readers.office.xlsx import read_xlsx


def read_office(data: bytes, progress: Callable[[str], None]) -> Extracted:
    try:
        package = Package(data)
        if package.kind == "docx":
            text = read_docx(package, progress)
        elif package.kind == "xlsx":
            text = read_xlsx(package)
        else:
            text = read_pptx(package)
    except NotReadable:
        raise
    except anydoc.ResourceLimitError:
        raise NotReadable(TOO_LARGE) from None
    except Exception:  # a damaged file raises errors of every type
        raise NotReadable(DAMAGED) from None
    return Extracted(text, package.losses.warnings())
