"""The word of a prompt that fixes the signal for its whole reply."""

import re
from collections.abc import Container, Iterator

from ..keyed.sinusoid import as_anchor

# Stored marks depend on this. Tags are passed over, and scripts without spaces are cut into pairs.
_WORD = re.compile(r"<[^<>\s]+>|([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2}|[^\W\d_]{3,})")

# Model-written. A mark stores its own copy, so that this one may change.
COMMON_WORDS = """
about above according after again all also among and another answer any are article assistant based
because been before being below best between both brief briefly but calculate can classify compare
complete compose consider context continue convert could create define describe detail detailed did
difference does doesn doing don draft during each edit english essay every example examples explain
few find first five following for four from generate get give given had has have hello help helpful
her here hey him his how identify imagine input instruction into isn its just know let like list
long main make many math may mean might more most much must name need not now off once one only
other our out outline output over paragraph passage please poem problem prompt provide question read
reply respond response rewrite say sentence sentences shall she short should show simple solve some
something step story such suggest summarise summarize summary suppose task tell text than thank
thanks that the their them then there these they think this those three through translate two under
use user using very want was way ways were what when where whether which while who whom whose why
will with without word words would write you your
"""


def words_of(text: str) -> Iterator[str]:
    return (found[1] for found in _WORD.finditer(as_anchor(text)) if found[1])


def anchor_of(message: str, skipped: Container[str]) -> str | None:
    """The first word that says what a message is about. Its very first is too often "What"."""
    return next((word for word in words_of(message) if word not in skipped), None)
