"""Sizes past which input is refused. The language reference lists them for users."""

FILE_BYTES = 64 * 2**20
CANVAS_SIDE = 1_000_000
MAGNITUDE = 10_000_000
VIA_RADIUS = 100_000
REPEAT_DEPTH = 16
MOVES_AND_VIAS = 5_000_000
IMAGE_PIXELS = 2**30
NUMBER_CHARACTERS = 1000
#: Reading stops after this many syntax errors: such a file is not a program with slips in it.
FAULTS = 10_000
