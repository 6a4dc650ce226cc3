"""The sizes past which input is refused."""

ID_LENGTH = 2_048  # Characters. Long URLs fit.
LINE_BYTES = 4 << 20  # A wide table of several hundred thousand items fits.
COLUMNS = 500_000
ATTRIBUTES = 1_000  # Of a catalog.
ROWS = 2**31 - 1  # Rows are numbered in 32 bits.
FILE_BYTES = 200 << 30  # After unpacking.
WORKBOOK_BYTES = 2 << 30  # After unpacking; a sheet is held in memory whole.
SHEET_CELLS = 100_000_000  # Rows × columns, up to the last cell in use.
PACKING_RATIO = 500  # Real tables shrink 3 to 30 times under gzip.
