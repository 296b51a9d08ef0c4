"""How the join's table and index lie in memory. `_row.pxd` gives C the same constants."""

PREDICTION, LABEL = 0, 1  # the two sides

# The cells of a row. TIME and VALUE have one for each side. Above its flags, FLAGS holds the slot
# of the next older row with the same id, plus 1.
ID, TIME, VALUE, FLAGS, CELLS = 0, 1, 3, 5, 6
# These three flags describe the prediction. Shifted left by 1, they describe the label.
HAS = 1  # the half has come
OBJECT = 4  # the half's value does not fit a float, and is kept in `Table.objects`
STAGED = 1024  # the half comes in the call that is being prepared
ID_OBJECT = 16  # the ID cell holds only a hash, and `Table.objects` holds the id
OPEN = 32  # the row waits for a half or, with a default label, to be old enough
READY = 64  # the row is complete, and still to be counted
LATE = 128  # its prediction was already older than the time window when it came
OVERDUE = 256  # the row is open and at least `ttl` old
GONE = 512  # the row has expired
FLAG_BITS = 12
IDS, VALUES, KEYS, EXTRAS, LISTS = 0, 1, 3, 4, 5  # the positions of the lists in `Table.objects`
PAGE_BITS = 10
INBOX = 128  # the length of the ring of halves in `Inbox`

# The forms of id that a table has been given, as bits. A numeral is an integer written as text. One
# that is not written in the usual way, such as "007", sets both bits.
INTEGERS, NUMERALS, MIXED = 1, 2, 3

# A cell of the index has the top TAG_BITS of an id's hash, and below them a slot plus 1.
TAG_BITS, SLOT_BITS = 35, 28
SLOTS = (1 << SLOT_BITS) - 1


def fits(id: object) -> bool:
    """Whether an id is an integer that fits in a cell."""
    return type(id) is int and -(2**63) <= id < 2**63


def prefetch_item(items: object, at: int) -> None:
    """Ask the processor to fetch one place of a list."""
