"""Characters that a reader cannot see, such as a soft hyphen. Left in, they would cut a word in three."""

from collections.abc import Iterable

from tokenizers import Regex, normalizers

# The first and the last of each range: control characters but for spaces, and then the code points that
# Unicode calls "default ignorable".
_NEVER_SEEN = (
    *((0x00, 0x08), (0x0E, 0x1F), (0x7F, 0x84), (0x86, 0x9F)),
    *((0xAD, 0xAD), (0x34F, 0x34F), (0x61C, 0x61C), (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F)),
    *((0x200B, 0x200B), (0x200E, 0x200F), (0x202A, 0x202E), (0x2060, 0x206F), (0x3164, 0x3164)),
    *((0xFE00, 0xFE0E), (0xFEFF, 0xFEFF), (0xFFA0, 0xFFA0), (0xFFF0, 0xFFFB)),
    *((0x1BCA0, 0x1BCA3), (0x1D173, 0x1D17A), (0xE0000, 0xE0FFF)),
)
_EMOJI = ((0x2190, 0x2BFF), (0x1F000, 0x1FAFF))
# After an emoji, this asks for it in colour.
_IN_COLOR = ((0xFE0F, 0xFE0F),)
_JOINERS = ((0x200C, 0x200D),)
# After these a joiner is part of the spelling.
_JOINING = (
    (0x600, 0xDFF),  # From Arabic to Sinhala.
    (0x1000, 0x109F),  # Myanmar.
    (0x1780, 0x18AF),  # Khmer and Mongolian.
    *((0xFB50, 0xFDFF), (0xFE70, 0xFEFC)),  # Arabic's presentation forms.
    *_EMOJI,
    *_IN_COLOR,
)


def invisibles_below(limit: int) -> set[int]:
    """Their code points, with those that are sometimes kept."""
    ranges = (*_NEVER_SEEN, *_IN_COLOR, *_JOINERS)
    return {code for first, last in ranges for code in range(first, min(last + 1, limit))}


def dropping_invisibles() -> list[normalizers.Normalizer]:
    """The first steps of a `tokenizers` normalizer."""
    return [
        normalizers.Replace(Regex(_any_of(_NEVER_SEEN)), ""),
        normalizers.Replace(Regex(f"(?<!{_any_of(_EMOJI)}){_any_of(_IN_COLOR)}"), ""),
        normalizers.Replace(Regex(f"(?<!{_any_of(_JOINING)}){_any_of(_JOINERS)}"), ""),
    ]


def _any_of(ranges: Iterable[tuple[int, int]]) -> str:
    return "[" + "".join(rf"\x{{{first:X}}}-\x{{{last:X}}}" for first, last in ranges) + "]"
