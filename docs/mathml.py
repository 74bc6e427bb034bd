"""A MkDocs hook that turns formulas into MathML, so that the manual needs no script for them."""

import html
import re
from typing import Any

from latex2mathml.converter import convert

_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_page_markdown(markdown: str, /, **_: Any) -> str:
    """The report writes its formulas as a git host wants them."""
    markdown = re.sub(r"^```math\n(.*?)\n```", r"$$\1$$", markdown, flags=re.DOTALL | re.MULTILINE)
    return re.sub(r"\$`(.*?)`\$", r"$\1$", markdown).replace("<details>", "<details markdown>")


def on_page_content(page_html: str, /, **_: Any) -> str:
    def mathml(found: re.Match) -> str:
        return convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline")

    return _FORMULA.sub(mathml, page_html)
