"""The little of SVG that the pictures of the manual need."""

from typing import Any

WIDTH, HEIGHT = 300, 280
"""Of a panel."""
LEFT, RIGHT, TOP, BOTTOM = 60, 275, 40, 235
"""The edges of its axes."""


def element(tag: str, text: object = "", **attributes: Any) -> str:
    listed = "".join(
        f' {name.replace("_", "-")}="{round(value, 1) if isinstance(value, float) else value}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{listed}>{text}</{tag}>"


def picture_of(panels: list[list[str]]) -> str:
    """The panels side by side."""
    parts = [element("rect", width="100%", height="100%", fill="white")]
    for place, panel in enumerate(panels):
        parts.append(element("g", "\n".join(panel), transform=f"translate({place * WIDTH})"))
    size = {"width": WIDTH * len(panels), "height": HEIGHT}
    font = {"font_family": "sans-serif", "font_size": 12}
    return element("svg", "\n".join(parts), xmlns="http://www.w3.org/2000/svg", **size, **font) + "\n"
