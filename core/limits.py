"""The stated limits on input. Each is far above real use; docs/inputs.md lists them."""

UNPACKED_BYTES = 8 * 2**30
POSITION = 2**36
PAIRS = 500_000_000
