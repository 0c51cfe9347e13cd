"""A verb's result as text for a terminal."""


def readable(result: dict[str, object]) -> str:
    """One `key  value` line for each entry; a list of records becomes a table."""
    width = max(map(len, result))
    lines = []
    for key, value in result.items():
        if isinstance(value, list) and value and all(isinstance(record, dict) for record in value):
            lines += [key, *_table(value)]
        else:
            lines.append(f"{key:<{width}}  {_cell(value)}")
    return "\n".join(lines)


def _table(records: list[dict[str, object]]) -> list[str]:
    header = list(records[0])
    rows = [header, *([_cell(record.get(key)) for key in header] for record in records)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case float():
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        case dict():
            return ", ".join(f"{key}: {_cell(item)}" for key, item in value.items()) or "none"
        case list() | tuple():
            return f"[{', '.join(map(_cell, value))}]"
        case _:
            return str(value)
