"""The benchmark's results as rows of a Markdown table."""

import statistics
from dataclasses import dataclass, field

HEADER = """\
| Path and peer | Model | Plyglass | Peer | Ratio (range) | Error: ours, peer's | Notes |
|---|---|---:|---:|---:|---:|---|"""


@dataclass
class Row:
    title: str
    # A value for each round.
    plyglass_values: list[float]
    peer_values: list[float]
    # Plyglass's, and then the peer's.
    errors: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_lower_better: bool = False


def format_value(value: float) -> str:
    """Rounds to three significant digits, without an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def format_row(row: Row, model_name: str) -> str:
    ratios = [
        peer_value / plyglass_value if row.is_lower_better else plyglass_value / peer_value
        for plyglass_value, peer_value in zip(row.plyglass_values, row.peer_values, strict=True)
    ]
    cells = [
        row.title,
        model_name,
        format_value(statistics.median(row.plyglass_values)),
        format_value(statistics.median(row.peer_values)),
        f"**{statistics.median(ratios):.2f}×** ({min(ratios):.2f}–{max(ratios):.2f})",
        ", ".join(f"{error:.1%}" for error in row.errors),
        "; ".join(row.notes),
    ]
    return f"| {' | '.join(cells)} |"
