"""A program that reads a workbook from standard input, and writes its filled rows, pickled.

The library holds a sheet whole, with every empty or repeated cell, and aborts where memory runs
out. So it gets a process of its own, whose limit on memory is the program's argument.
"""

import contextlib
import io
import pickle
import resource
import sys

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

if __name__ == "__main__":
    with contextlib.suppress(ValueError, OSError):  # A lower limit may be set already.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]), int(sys.argv[1])))
    workbook, sheets = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read())), []
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            values = workbook.get_sheet_by_name(about.name).to_python(skip_empty_area=False)
            rows = [(n, row) for n, row in enumerate(values, 1) if row.count("") < len(row)]
            sheets.append((about.name, about.visible == SheetVisibleEnum.Visible, rows))
    pickle.dump(sheets, sys.stdout.buffer)
