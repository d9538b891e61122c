"""What the word at a place in a program means, for an editor's hover."""

from semdsl.dsl.nodes import Number, magnitude
from semdsl.dsl.printer import number_text
from semdsl.dsl.source import Source, Span
from semdsl.dsl.words import AXES, FIELDS, KEYWORDS, is_number, usage, value_of, words_in


def describe_at(source: Source, offset: int, scale: Number | None) -> tuple[str, Span] | None:
    """Markdown that names the numbers of the statement at `offset`, and the word that is there.

    It goes by the words alone, so it also helps with a statement that is half written.
    """
    spans = _statement_at(source, offset)
    pointed = next((i for i, span in enumerate(spans) if span.start <= offset <= span.end), None)
    if pointed is None:
        return None
    keyword, *words = (source.text[start:end].upper() for start, end in spans)
    if not FIELDS.get(keyword):
        return None
    rows = []
    for index, name in enumerate(FIELDS[keyword]):
        value = words[index] if index < len(words) and is_number(words[index]) else "?"
        if value != "?" and name != "count" and keyword != "SCALE":
            value = _length(value_of(value), scale)
        rows.append((name.replace("-", " "), value, index + 1 == pointed))
    axes, lengths = words[len(rows) :: 2], words[len(rows) + 1 :: 2]
    if keyword == "WIRE" and lengths and set(axes) <= set(AXES) and all(map(is_number, lengths)):
        steps = [value_of(length) for length in lengths]
        if 0 <= (move := (pointed - len(rows) - 1) // 2) < len(steps):
            direction = (("right", "left"), ("down", "up"))[axes[move] == "V"][steps[move] < 0]
            rows.append(
                (f"move {move + 1}, {direction}", _length(magnitude(steps[move]), scale), True)
            )
        rows.append(("total length", _length(sum(map(magnitude, steps)), scale), False))
    lines = [f"- **{name}: {value}**" if on else f"- {name}: {value}" for name, value, on in rows]
    return "\n".join([f"`{usage(keyword)}`", "", *lines]), spans[pointed]


def _statement_at(source: Source, offset: int) -> list[Span]:
    """The words from the last keyword at or before `offset`, up to the next keyword."""
    spans: list[Span] = []
    for span in words_in(source.text, Span(source.start, len(source.text))):
        if source.text[span.start : span.end].upper() in KEYWORDS:
            if span.start > offset:
                break
            spans = []
        spans.append(span)
    return spans


def _length(pixels: Number, scale: Number | None) -> str:
    nanometres = f" ({number_text(pixels * scale)} nm)" if scale and pixels else ""
    return f"{number_text(pixels)} px{nanometres}"
