"""A program's syntax tree as JSON, for tools that would sooner not parse the language."""

import json
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Any, NoReturn

from semdsl.compiler.transform import within_limits
from semdsl.dsl import limits
from semdsl.dsl.nodes import (
    NO_CAP,
    NO_COMMENTS,
    Cap,
    Comments,
    Move,
    Number,
    Program,
    Repeat,
    Statement,
    Via,
    Wire,
    exact,
)
from semdsl.runtime.errors import LimitError, SemdslError

FORMAT, VERSION = "semdsl", 1

#: Tools that compute in binary write 0.30000000000000004 for 0.3.
FLOAT_NOISE = Decimal("1e-8")

_KEYS = {
    "wire": (("type", "x", "y", "width", "moves"), ("start_cap", "end_cap", "comments")),
    "via": (("type", "x", "y", "radius"), ("comments",)),
    "repeat": (("type", "count", "dx", "dy", "body"), ("comments", "end_comments")),
}


def json_text(program: Program) -> str:
    """The program, comments and all, with one top-level statement a line."""
    head: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "canvas": {"width": program.width, "height": program.height},
        **_comments(comments=program.comments, scale_comments=program.scale_comments),
        **_comments(end_comments=Comments(program.last_comments)),
    }
    lines = [f' "{key}": {json.dumps(value)},' for key, value in head.items()]
    if program.scale is not None:  # It may have more digits than a float.
        lines.insert(3, f' "scale": {Decimal(str(program.scale)):f},')
    body = ",\n".join(f"  {json.dumps(_dump(s), default=float)}" for s in program.statements)
    return "\n".join(["{", *lines, ' "statements": [', *filter(None, [body]), " ]", "}\n"])


def from_json(text: str | bytes, name: str = "<text>") -> Program:
    """The program in JSON text. A fault is named by its path, as in statements[2].width."""
    try:
        return within_limits(_program(json.loads(text, parse_float=Decimal, parse_int=Decimal)))
    except json.JSONDecodeError as error:
        raise SemdslError(f"{name}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise SemdslError(f"{name}: not UTF-8 text") from None
    except RecursionError:
        raise LimitError(f"{name}: nested too deeply") from None
    except ArithmeticError:
        raise LimitError(f"{name}: a number is far too large") from None
    except SemdslError as error:
        raise type(error)(f"{name}: {error}") from None


def _comments(**named: Comments) -> dict[str, Any]:
    return {key: value._asdict() for key, value in named.items() if any(value)}


def _dump(item: Statement) -> dict[str, Any]:
    fields: dict[str, Any]
    if isinstance(item, Repeat):
        fields = {"type": "repeat", "count": item.count, "dx": item.dx, "dy": item.dy}
        fields |= {"body": list(map(_dump, item.body)), **_comments(end_comments=item.end_comments)}
    elif isinstance(item, Via):
        fields = {"type": "via", "x": item.x, "y": item.y, "radius": item.radius}
    else:
        fields = {"type": "wire", "x": item.x, "y": item.y, "width": item.width}
        caps = {"start_cap": item.start_cap, "end_cap": item.end_cap}
        fields |= {key: cap._asdict() for key, cap in caps.items() if any(cap)}
        fields["moves"] = [move._asdict() for move in item.moves]
    return fields | _comments(comments=item.comments)


def _refuse(at: str, wanted: str, value: Any) -> NoReturn:
    shown = str(value) if isinstance(value, Decimal) else json.dumps(value, default=float)
    raise SemdslError(f"{at} must be {wanted}, not {shown[:40]}{'...' * (len(shown) > 40)}")


def _object(value: Any, at: str, needed: Collection[str], optional: Collection[str] = ()) -> Any:
    if not isinstance(value, dict):
        _refuse(at, f"an object with {', '.join(needed or optional)}", value)
    for key in value:
        if key not in needed and key not in optional:
            known = ", ".join([*needed, *optional])
            raise SemdslError(f"{at} has an unknown key {key[:40]!r}; its keys are {known}")
    for key in needed:
        if key not in value:
            raise SemdslError(f"{at} has no {key!r}")
    return value


def _items(value: Any, at: str, least: int) -> Iterable[tuple[Any, str]]:
    if not isinstance(value, list) or len(value) < least:
        _refuse(at, "a list of one or more" if least else "a list", value)
    return ((item, f"{at}[{index}]") for index, item in enumerate(value))


def _number(fields: dict[str, Any], at: str, key: str, kind: str = "a number") -> Any:
    value, at = fields[key], f"{at}.{key}"
    if not isinstance(value, Decimal):
        _refuse(at, kind, value)
    if abs(value) > limits.MAGNITUDE:
        raise LimitError(f"{at} is past the limit of {limits.MAGNITUDE:,} either way")
    number = exact(value)
    if abs(number - value) > FLOAT_NOISE:
        _refuse(at, "a number with at most three decimals", value)
    if not _KINDS[kind](number):
        _refuse(at, kind, value)
    return number


_POSITIVE, _WHOLE, _SIZE = "a positive number", "a positive whole number", "zero or more"
_KINDS: dict[str, Any] = {
    "a number": lambda n: True,
    _POSITIVE: lambda n: n > 0,
    _WHOLE: lambda n: n > 0 and isinstance(n, int),
    _SIZE: lambda n: n >= 0,
}


def _program(top: Any) -> Program:
    if not isinstance(top, dict) or top.get("format", FORMAT) != FORMAT or "canvas" not in top:
        raise SemdslError('not a program: expected an object with "canvas" and "statements"')
    if top.get("version", VERSION) != VERSION:
        _refuse("version", f"{VERSION} (a later one needs a newer semdsl)", top["version"])
    optional = "format", "version", "scale", "comments", "scale_comments", "end_comments"
    _object(top, "the program", ("canvas", "statements"), optional)
    canvas = _object(top["canvas"], "canvas", ("width", "height"))
    scale: Number | None = top.get("scale")
    if scale is not None:
        if not (isinstance(scale, Decimal) and Decimal("1e-100") < scale <= limits.MAGNITUDE):
            _refuse("scale", f"a positive number up to {limits.MAGNITUDE:,}", scale)
        scale = int(scale) if scale == int(scale) else scale
    last = _read_comments(top, "", "end_comments")
    return Program(
        _number(canvas, "canvas", "width", _WHOLE),
        _number(canvas, "canvas", "height", _WHOLE),
        tuple(_statement(*item) for item in _items(top["statements"], "statements", 0)),
        scale,
        comments=_read_comments(top, "", "comments"),
        scale_comments=_read_comments(top, "", "scale_comments"),
        last_comments=(*last.above, *filter(None, [last.beside])),
    )


def _statement(item: Any, at: str) -> Statement:
    kind = _object(item, at, ["type"], item if isinstance(item, dict) else ())["type"]
    if not isinstance(kind, str) or kind.lower() not in _KEYS:
        _refuse(f"{at}.type", '"wire", "via" or "repeat"', kind)
    _object(item, at, *_KEYS[kind.lower()])
    comments = _read_comments(item, f"{at}.", "comments")
    if "body" in item:
        return Repeat(
            _number(item, at, "count", _WHOLE),
            _number(item, at, "dx"),
            _number(item, at, "dy"),
            tuple(_statement(*inner) for inner in _items(item["body"], f"{at}.body", 1)),
            comments=comments,
            end_comments=_read_comments(item, f"{at}.", "end_comments"),
        )
    x, y = _number(item, at, "x"), _number(item, at, "y")
    if "radius" in item:
        return Via(x, y, _number(item, at, "radius", _POSITIVE), comments=comments)
    width = _number(item, at, "width", _POSITIVE)
    moves = tuple(_move(*move) for move in _items(item["moves"], f"{at}.moves", 1))
    start, end = (_cap(item.get(key), f"{at}.{key}") for key in ("start_cap", "end_cap"))
    return Wire(x, y, width, moves, start, end, comments=comments)


def _move(move: Any, at: str) -> Move:
    axis = _object(move, at, Move._fields)["axis"]
    if axis not in ("H", "V", "h", "v"):
        _refuse(f"{at}.axis", '"H" or "V"', axis)
    return Move(axis.upper(), _number(move, at, "length"))


def _cap(cap: Any, at: str) -> Cap:
    if cap is None:
        return NO_CAP
    _object(cap, at, Cap._fields)
    return Cap(_number(cap, at, "length", _SIZE), _number(cap, at, "width", _SIZE))


def _read_comments(fields: dict[str, Any], at: str, key: str) -> Comments:
    if fields.get(key) is None:
        return NO_COMMENTS
    comments = _object(fields[key], at + key, (), Comments._fields)
    above = list(_items(comments.get("above", []), f"{at}{key}.above", 0))
    for line, place in [*above, (comments.get("beside", ""), f"{at}{key}.beside")]:
        if not isinstance(line, str):
            _refuse(place, "text", line)
    return Comments(tuple(line for line, _ in above), comments.get("beside", ""))
