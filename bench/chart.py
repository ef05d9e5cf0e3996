"""The README's chart: first-pass counting speed by corpus, as grouped bars."""

from html import escape

from bench.protocol import Row

WIDTH, HEIGHT, MARGIN = 760, 320, 10
BASELINE, TALLEST_BAR = 292, 205
# An image can't know its page's theme, so these are mid-tones that read on white and on black.
TEXT = "#747d88"
COLORS = ("#2f81f7", "#d9822b", "#3a9e7e", "#a371f7", "#8b949e")


def _text(x: float, y: float, text: str, size: int, anchor: str = "start") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}">{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, color: str) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} rx="2" fill="{color}"/>'


def draw(rows: list[Row]) -> str:
    """An SVG of the `count` suite's rows for their first tokenizer."""
    tokenizer = rows[0]["tokenizer"]
    speeds = {
        (row["corpus"], row["contender"]): row["first_mb_s"]
        for row in rows
        if row["tokenizer"] == tokenizer and not row["failure"]
    }
    corpora = list(dict.fromkeys(corpus for corpus, _ in speeds))
    contenders = list(dict.fromkeys(contender for _, contender in speeds))
    title = f"Counting tokens, MB/s ({tokenizer}, one thread, first pass; higher is better)"
    shapes = [f"<title>{escape(title)}</title>", _text(MARGIN, 22, title, 15)]

    x: float = MARGIN
    for contender, color in zip(contenders, COLORS, strict=False):
        shapes += [_box(x, 38, 12, 12, color), _text(x + 17, 49, contender, 13)]
        x += 40 + 6.6 * len(contender)

    for group, corpus in enumerate(corpora):
        group_width = (WIDTH - 2 * MARGIN) / len(corpora)
        step = min(48, group_width / (len(contenders) + 0.8))
        middle = MARGIN + (group + 0.5) * group_width
        shapes.append(_text(middle, BASELINE + 19, corpus, 13, "middle"))
        for index, (contender, color) in enumerate(zip(contenders, COLORS, strict=False)):
            if speed := speeds.get((corpus, contender)):
                height = TALLEST_BAR * speed / max(speeds.values())
                x = middle + (index - len(contenders) / 2) * step
                shapes.append(_box(x + 1.5, BASELINE - height, step - 3, height, color))
                label = f"{speed:.0f}"
                shapes.append(_text(x + step / 2, BASELINE - height - 5, label, 12, "middle"))

    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" role="img" fill="{TEXT}" '
        'font-family="system-ui, Helvetica, Arial, sans-serif">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
