"""Printing a benchmark's figures as a Markdown table."""


def header(*titles: str) -> None:
    print("\n|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")


def line(*cells: str | float | None) -> None:
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else c or "" for c in cells), "|")


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
