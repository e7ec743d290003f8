"""The stated limits on input. Each is far above real use; docs/inputs.md lists them."""

UNPACKED_BYTES = 8 * 2**30
POSITION = 2**36
PAIRS = 500_000_000
UPLOAD_FILE_BYTES = 20 * 2**30  # one file dropped on the Run page; a file given by its path has no such limit
DRAFT_BYTES = 100 * 2**30  # all the files dropped for one study
DRAFT_FILES = 5_000
UPLOAD_PIECE_BYTES = 32 * 2**20  # the browser sends a file in pieces
LIST_BYTES = 2**30  # a list of variants comes whole: the largest request of all
REQUEST_BYTES = 2**20  # any other request
