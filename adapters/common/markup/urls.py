"""Finds where a web address ends in running text."""

import regex

from panelist.adapters.common.markup.symbols import UNSPACED

_NEVER = r"\s<>`\"\[\]()“”«»…—\u3001-\u303f\uff01-\uff60"
_CHARACTER = rf"[^{_NEVER}{UNSPACED}]"
# Words of an unspaced script belong to the address only where a new piece of it begins, as in
# `/wiki/東京`. After a Latin letter, or from the particle を on, the sentence has resumed.
_UNSPACED_PIECE = rf"(?<=[/=\#_-])(?:(?!を)[{UNSPACED}])++"
_PARENTHESES = rf"\([^{_NEVER}]*+\)"
_SENTENCE_MARKS = r"*_~.,;:!?'’"

BARE_URL = regex.compile(
    rf"https?://(?:{_CHARACTER}|{_UNSPACED_PIECE}|{_PARENTHESES})+(?<![{_SENTENCE_MARKS}])"
)
"""An address keeps a pair of parentheses, but not the punctuation of the sentence around it."""
