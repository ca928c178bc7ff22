"""DOCX, XLSX and PPTX as Markdown. anydoc converts them, after what it would drop or misread has been rewritten."""

from collections.abc import Callable

import anydoc

from crossfire.tools.readers.extraction import TOO_LARGE, Extracted, NotReadable
from crossfire.tools.readers.office.docx import read_docx
from crossfire.tools.readers.office.package import DAMAGED, Package
from crossfire.tools.readers.office.pptx import read_pptx
from crossfire.tools.readers.office.xlsx import read_xlsx


def read_office(data: bytes, progress: Callable[[str], None]) -> Extracted:
    try:
        package = Package(data)
        if package.kind == "docx":
            text = read_docx(package, progress)
        else:
            text = read_xlsx(package) if package.kind == "xlsx" else read_pptx(package)
    except NotReadable:
        raise
    except anydoc.ResourceLimitError:
        raise NotReadable(TOO_LARGE) from None
    except Exception:  # a damaged file raises errors of every type
        raise NotReadable(DAMAGED) from None
    return Extracted(text, package.losses.warnings())
