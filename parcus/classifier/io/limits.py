"""Far above real use. They keep a wrong or hostile file from filling the memory."""

FILE_BYTES = 200 * 2**20  # also for a workbook's unpacked contents
TEXT_CHARACTERS = 1_000_000
LINE_CHARACTERS = 16 * TEXT_CHARACTERS  # an escaped emoji takes twelve
NESTING = 50  # levels of JSON
SHEET_CELLS = 20_000_000
TITLE_ROWS = 50  # above the header

TOO_LONG = f"a text is longer than the limit of {TEXT_CHARACTERS:,} characters. Split it up"
TOO_DEEP = f"the JSON is nested deeper than the limit of {NESTING} levels"
TOO_LARGE = f"it holds more than the limit of {FILE_BYTES // 2**20} MiB. Split it into parts"
