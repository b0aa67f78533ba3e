"""HTML from a verdict. Every value is escaped: names and replies come from strangers."""

import base64
import re
from hashlib import sha256
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..errors import InputError
from ..hub.plots import ticks
from ..verdict import Verdict
from .chart import Chart
from .evidence import evidence_of
from .marking import exchanges
from .scrubbing import scrubbed

# Controls, halves of surrogate pairs, and what would reverse the text that follows.
_UNSHOWABLE = re.compile(r"[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _number(value: float) -> str:
    digits = np.format_float_positional(value, precision=3, fractional=False, trim="-")
    return digits.replace("-", "\N{MINUS SIGN}")


def _percent(share: float) -> str:
    return f"{100 * share:.0f}%" if 0.1 <= share <= 0.99 else f"{_number(100 * share)}%"


_templates = Environment(
    loader=PackageLoader("cotsrf_hub.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"number": _number, "percent": _percent}
_templates.globals |= {"chart_of": Chart.of, "exchanges": exchanges, "ticks": ticks}


def report_html(verdict: Verdict) -> str:
    style = _templates.get_template("report.css.jinja").render()
    return _render(
        "report",
        verdict,
        evidence=evidence_of(verdict),
        style=Markup(style),
        style_hash=Markup(base64.b64encode(sha256(style.encode()).digest()).decode()),
    )


def summary_html(verdict: Verdict) -> str:
    return _render("summary", verdict)


def replies_html(verdict: Verdict, limit: int | None) -> str:
    if limit is not None and limit < 0:
        raise InputError(f"limit must be 0 or more, not {limit}.")
    return _render("replies", verdict, limit=limit, evidence=None)


def _render(name: str, verdict: Verdict, **facts: Any) -> str:
    comparing = verdict.method == "compare"
    html = _templates.get_template(f"{name}.html.jinja").render(
        v=scrubbed(verdict),
        comparing=comparing,
        source="official model" if comparing else "source",
        **facts,
    )
    return _UNSHOWABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", html)
