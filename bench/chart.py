"""The README's chart: our first-pass counting speed beside the fastest peer's, as paired bars."""

from html import escape

from bench.contenders import US
from bench.protocol import Row

SUITES = ("count", "open")
WIDTH, MARGIN, HEADER = 760, 10, 56
PANEL_HEIGHT, TALLEST_BAR, BAR_WIDTH = 124, 84, 56
NAME_WIDTH = 110
# A tokenizer's name in the benchmark, and the kind of its model.
PANELS = {"o200k_base": "BPE, bundled", "bert": "WordPiece", "xlm-r": "Unigram"}
# An image can't know its page's theme, so these are mid-tones that read on white and on black.
TEXT = "#747d88"
OUR_COLOR, PEER_COLOR = "#2f81f7", "#d9822b"


def _text(x: float, y: float, text: str, size: int, anchor: str = "start") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}">{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, color: str) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} rx="2" fill="{color}"/>'


def _panel(rows: list[Row], baseline: float) -> list[str]:
    """One tokenizer's bars, on a scale of their own."""
    tokenizer = rows[0]["tokenizer"]
    shapes = [
        _text(MARGIN, baseline - 40, tokenizer, 14),
        _text(MARGIN, baseline - 23, PANELS[tokenizer], 12),
    ]
    corpora = list(dict.fromkeys(row["corpus"] for row in rows))
    scale = TALLEST_BAR / max(row["first_mb_s"] for row in rows)
    for group, corpus in enumerate(corpora):
        middle = NAME_WIDTH + (group + 0.5) * (WIDTH - NAME_WIDTH) / len(corpora)
        shapes.append(_text(middle, baseline + 15, corpus, 12, "middle"))
        cell = [row for row in rows if row["corpus"] == corpus]
        for is_ours, x in ((True, middle - BAR_WIDTH), (False, middle)):
            rivals = [row for row in cell if (row["contender"] == US) == is_ours]
            if not rivals:
                continue
            best = max(rivals, key=lambda row: row["first_mb_s"])
            top, centre = baseline - scale * best["first_mb_s"], x + BAR_WIDTH / 2
            color = OUR_COLOR if is_ours else PEER_COLOR
            shapes.append(_box(x + 1.5, top, BAR_WIDTH - 3, baseline - top, color))
            shapes.append(_text(centre, top - 4, f"{best['first_mb_s']:.0f}", 12, "middle"))
            if not is_ours:
                shapes.append(_text(centre, top - 18, best["contender"].split()[0], 10, "middle"))
    return shapes


def draw(records: list[Row]) -> str:
    """An SVG with a panel for each tokenizer of PANELS that the records cover."""
    title = "Counting tokens, MB/s (one thread, first pass; higher is better)"
    shapes = [f"<title>{escape(title)}</title>", _text(MARGIN, 22, title, 15)]
    for x, name, color in ((MARGIN, US, OUR_COLOR), (160, "the fastest other", PEER_COLOR)):
        shapes += [_box(x, 34, 12, 12, color), _text(x + 17, 45, name, 13)]
    measured = [row for row in records if row["suite"] in SUITES and not row["failure"]]
    height = HEADER
    for tokenizer in PANELS:
        if rows := [row for row in measured if row["tokenizer"] == tokenizer]:
            height += PANEL_HEIGHT
            shapes += _panel(rows, height - 22)

    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img" fill="{TEXT}" '
        'font-family="system-ui, Helvetica, Arial, sans-serif">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
