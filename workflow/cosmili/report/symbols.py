"""A parameter's LaTeX label as HTML, without a script or a font."""

import re
import unicodedata
from collections.abc import Iterator

from markupsafe import Markup, escape

TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
UPRIGHT = {r"\mathrm", r"\text", r"\textrm", r"\operatorname", r"\mathsf"}
SCRIPTS = {"_": Markup("<sub>{}</sub>"), "^": Markup("<sup>{}</sup>")}
ACCENTS = {r"\bar": "\u0304", r"\hat": "\u0302", r"\tilde": "\u0303", r"\dot": "\u0307"}
SIGNS = {
    **{rf"\{name}": f"{name}\u2009" for name in ("log", "ln", "exp", "sin", "cos")},
    **{rf"\{space}": "\u2009" for space in ",;: "},
    **{r"\ell": "ℓ", r"\odot": "⊙", r"\star": "⋆", r"\times": "×", r"\sum": "Σ", r"\prime": "′"},
    **{r"\_": "_", r"\%": "%", r"\!": "", r"\left": "", r"\right": "", "-": "−", "~": "\u2009"},
}


def symbol(label: str, name: str) -> Markup:
    """The name itself, if the label needs more than letters, accents, subscripts and powers."""
    try:
        return _group(iter([*TOKEN.findall(label), "}", ""]), upright=False, outermost=True)
    except (KeyError, StopIteration, RecursionError):
        return escape(name)


def _group(tokens: Iterator[str], upright: bool, outermost: bool = False) -> Markup:
    found = Markup()
    while (token := next(tokens)) != "}":
        if token == r"\rm":
            upright = True
        else:
            found += _item(token, tokens, upright)
    if outermost and next(tokens):
        raise KeyError(token)  # a brace that closes nothing
    return found


def _item(token: str, tokens: Iterator[str], upright: bool) -> Markup:
    if token == "{":
        return _group(tokens, upright)
    if token in UPRIGHT:
        return _item(next(tokens), tokens, upright=True)
    if token in SCRIPTS:
        return SCRIPTS[token].format(_item(next(tokens), tokens, upright))
    if token in ACCENTS:
        return escape(_item(next(tokens), tokens, upright=True) + ACCENTS[token])
    text = SIGNS[token] if token in SIGNS else _greek(token[1:]) if token[1:] else token
    slanted = not upright and len(text) == 1 and text.isalpha() and (text.islower() or text < "z")
    return Markup("<i>{}</i>").format(text) if slanted else escape(text)


def _greek(name: str) -> str:
    case = "CAPITAL" if name[0].isupper() else "SMALL"
    letter = name.removeprefix("var").upper().replace("LAMBDA", "LAMDA")
    return unicodedata.lookup(f"GREEK {case} LETTER {letter}")
