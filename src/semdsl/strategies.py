"""Hypothesis strategies for programs and their text. Needs the extra `testing`."""

from decimal import Decimal
from itertools import cycle

from semdsl.dsl.nodes import NO_CAP, Cap, Move, Number, Program, Repeat, Statement, Via, Wire, exact
from semdsl.dsl.words import AXES, KEYWORDS, WORD
from semdsl.runtime.errors import needs_extra

with needs_extra("testing"):
    from hypothesis import strategies as st


def numbers(low: int, high: int, *, decimals: bool = True) -> st.SearchStrategy[Number]:
    """Numbers of the language from `low` to `high`. Halves are frequent: they hit pixel centres."""

    def steps_of(parts: int) -> st.SearchStrategy[Number]:
        return st.integers(low * parts, high * parts).map(lambda n: exact(Decimal(n) / parts))

    return st.one_of(steps_of(1), steps_of(2), steps_of(1000)) if decimals else steps_of(1)


def _positions(side: int, decimals: bool) -> st.SearchStrategy[Number]:
    """Mostly on the canvas, sometimes just off it."""
    return numbers(-(side // 8), side + side // 8, decimals=decimals)


def _sizes(side: int, decimals: bool) -> st.SearchStrategy[Number]:
    return numbers(0, max(side // 4, 2), decimals=decimals).filter(bool)


def wires(side: int = 64, *, decimals: bool = True) -> st.SearchStrategy[Wire]:
    """Wires for a canvas `side` pixels across, with the odd moves and caps that `lint` warns of."""
    lengths = numbers(-(side // 2), side // 2, decimals=decimals)
    cap_sizes = numbers(0, side // 3, decimals=decimals)
    caps = st.just(NO_CAP) | st.builds(Cap, cap_sizes, cap_sizes)
    moves = st.lists(st.builds(Move, st.sampled_from("HV"), lengths), min_size=1, max_size=5)
    place = _positions(side, decimals)
    return st.builds(Wire, place, place, _sizes(side, decimals), moves.map(tuple), caps, caps)


def vias(side: int = 64, *, decimals: bool = True) -> st.SearchStrategy[Via]:
    """Vias for a canvas `side` pixels across."""
    place = _positions(side, decimals)
    return st.builds(Via, place, place, _sizes(side // 2, decimals))


def statements(
    side: int = 64, *, decimals: bool = True, with_vias: bool = True, depth: int = 2
) -> st.SearchStrategy[Statement]:
    """Wires, vias, and REPEATs of them up to `depth` deep."""
    options: list[st.SearchStrategy[Statement]] = [wires(side, decimals=decimals)]
    if with_vias:
        options.append(vias(side, decimals=decimals))
    if depth:
        inner = statements(side, decimals=decimals, with_vias=with_vias, depth=depth - 1)
        offsets = numbers(-(side // 4), side // 4, decimals=decimals)
        body = st.lists(inner, min_size=1, max_size=3).map(tuple)
        options.append(st.builds(Repeat, st.integers(1, 4), offsets, offsets, body))
    return st.one_of(options)


def programs(
    side: int = 64,
    *,
    max_statements: int = 8,
    decimals: bool = True,
    with_vias: bool = True,
    depth: int = 2,
) -> st.SearchStrategy[Program]:
    """Valid programs on a canvas of up to `side` pixels each way. `depth=0` leaves out REPEAT."""
    sides = st.integers(max(side // 2, 1), side)
    body = statements(side, decimals=decimals, with_vias=with_vias, depth=depth)
    scales = st.none() | st.integers(1, 10**7).map(lambda n: Decimal(n) / 10**5)
    return st.builds(
        Program, sides, sides, st.lists(body, max_size=max_statements).map(tuple), scales
    )


_SPACES = st.sampled_from(
    [" ", " ", "  ", "\t", "\n", "\r\n", "\r", "\n\n", "\n \n\n", "\f", "\xa0"]
)
_COMMENTS = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), max_size=8)
_GAPS = _SPACES | _SPACES | st.builds("{}#{}\n".format, st.just("") | _SPACES, _COMMENTS)


@st.composite
def spellings(draw: st.DrawFn, program: Program) -> str:
    """Texts of `program` as people might type it: any case, white space and comments."""
    words = [word for word in WORD.findall(str(program)) if word[0] != "#"]
    gaps = draw(st.lists(_GAPS, min_size=1, max_size=12))
    case = draw(st.sampled_from([str.upper, str.lower, str.title]))
    start = draw(st.sampled_from(["", "\ufeff"])) + draw(st.just("") | _GAPS)
    text = start + "".join(case(word) + gap for word, gap in zip(words, cycle(gaps), strict=False))
    return text.rstrip() if draw(st.booleans()) else text


def texts(source: st.SearchStrategy[Program] | None = None) -> st.SearchStrategy[str]:
    """Valid program texts: `spellings` of the programs from `source`."""
    return (programs() if source is None else source).flatmap(spellings)


_SLIPS = st.text(max_size=4) | st.sampled_from(
    [
        *(f" {word} " for word in (*KEYWORDS, *AXES, "0", "-1", "1.2345", "1,5", "9" * 12, "D")),
        *("", "\n", "#", "-", ".", "(", "```", "\nREPEAT 9999999 1 0\n"),
    ]
)


@st.composite
def mutations(draw: st.DrawFn, source: st.SearchStrategy[str] | None = None) -> str:
    """Texts from `source` with a few stretches deleted, replaced or doubled. Most are invalid."""
    text = draw(texts() if source is None else source)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.sampled_from([0, 1, 3, 12, len(text)]))
        text = text[:start] + draw(_SLIPS | st.just(text[start:end] * 2)) + text[end:]
    return text
