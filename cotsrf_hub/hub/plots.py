"""The plot of held-out scores, as SVG that needs no library, script or font."""

import math
from html import escape

from ..fingerprint import Calibration

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 760, 230, 740, 40, 30
_MAX_DOTS, _MAX_LABEL = 200, 32
_SOURCE, _BENIGN, _SUSPECT, _INK = "#0072b2", "#6b7280", "#d55e00", "#1f2937"


def score_plot(
    calibration: Calibration, source_name: str = "source", *, suspect_score: float | None = None
) -> str:
    """One row of dots for each model over the three outcomes, with the suspect marked if given.

    The result is safe to put inside an HTML page, and to save as a file.
    """
    rows = [(source_name, calibration.source_scores, _SOURCE)]
    rows += [(name, scores, _BENIGN) for name, scores in calibration.benign_scores.items()]
    if suspect_score is not None and math.isfinite(suspect_score):
        rows.append((f"suspect: {suspect_score:.2f}", (suspect_score,), _SUSPECT))
    rows = [(name, tuple(filter(math.isfinite, scores)), ink) for name, scores, ink in rows]
    lines = calibration.no_match_below, calibration.match_above
    values = [*lines, *(score for _, scores, _ in rows for score in scores)]
    margin = 0.12 * (max(values) - min(values)) or 0.5
    low, high = min(values) - margin, max(values) + margin
    bottom = _TOP + _ROW * len(rows)

    def x(score: float) -> float:
        return round(_LEFT + (score - low) / (high - low) * (_RIGHT - _LEFT), 1)

    parts = [f'<rect width="{_WIDTH}" height="{bottom + 50}" rx="8" fill="#fff"/>']
    edges = [x(edge) for edge in (low, *lines, high)]
    for start, end, fill in zip(edges, edges[1:], ("#f3f4f6", "#fef6dc", "#e0f0fa"), strict=False):
        size = f'width="{end - start:.1f}" height="{bottom - _TOP}"'
        parts.append(f'<rect x="{start}" y="{_TOP}" {size} fill="{fill}"/>')
    parts += [_rule(x(line), _TOP, bottom, _INK, dash=4) for line in lines]
    parts.append(_text(_LEFT, _TOP - 10, f"no match below {lines[0]:.2f}", "start"))
    parts.append(_text((_LEFT + _RIGHT) / 2, _TOP - 10, "inconclusive between", "middle"))
    parts.append(_text(_RIGHT, _TOP - 10, f"match above {lines[1]:.2f}", "end"))
    for tick in ticks(low, high):
        parts += [_rule(x(tick), bottom, bottom + 4, _INK)]
        parts += [_text(x(tick), bottom + 18, f"{tick:g}", "middle")]
    axis = "score (higher is more like the source)"
    parts.append(_text((_LEFT + _RIGHT) / 2, bottom + 38, axis, "middle"))

    for number, (name, scores, ink) in enumerate(rows):
        y = _TOP + _ROW * (number + 0.5)
        label = name if len(name) <= _MAX_LABEL else "…" + name[1 - _MAX_LABEL :]
        parts.append(_text(_LEFT - 10, y + 4, label, "end", ink))
        if ink == _SUSPECT:
            parts.append(_rule(x(scores[0]), _TOP, bottom, ink))
            parts.append(f'<circle cx="{x(scores[0])}" cy="{y}" r="6" fill="{ink}"/>')
            continue
        for place, score in enumerate(thinned(scores)):
            spread = y + (place * 7 + 8) % 17 - 8  # fixed, so that the same facts give one file
            parts.append(f'<circle cx="{x(score)}" cy="{spread}" r="3" fill="{ink}" opacity=".6"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 50}" '
        f'width="{_WIDTH}" role="img" font-family="sans-serif" font-size="12">\n'
        "<title>Scores of held-out replies, by model</title>\n" + "\n".join(parts) + "\n</svg>\n"
    )


def thinned(scores: tuple[float, ...]) -> list[float]:
    """Evenly spaced ranks, which always include the lowest and the highest score."""
    ranked, count = sorted(scores), min(len(scores), _MAX_DOTS)
    return [ranked[i * (len(ranked) - 1) // max(count - 1, 1)] for i in range(count)]


def ticks(low: float, high: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / 8))
    step = next(power * n for n in (1, 2, 5, 10) if (high - low) / (power * n) <= 8.001)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _rule(x: float, top: float, bottom: float, ink: str, dash: int = 0) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{ink}" stroke-dasharray="{dash}"/>'


def _text(x: float, y: float, text: str, anchor: str, ink: str = _INK) -> str:
    printable = escape("".join(filter(str.isprintable, text)))
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{ink}">{printable}</text>'
