"""What a well or a curve is for, from the words that people use."""

import re

BLANK = "blank"
VEHICLE = "vehicle"  # a dose of zero, which belongs to every sample
EMPTY = "empty"
STANDARD = "standard"
CONTROL = "control"
REFERENCE = "reference"

_SAMPLE = re.compile(r"(?i)|samples?|unknown|unk|test|compound|data|experiment(al)?")
_WORDS = {
    BLANK: r"blanks?|blk|background|bkg|(buffer|medium|media)( only| blank)?|no[ -](enzyme|protein|cells)",
    VEHICLE: r"(vehicle|DMSO|solvent)( only| control)?|untreated|no[ -](inhibitor|ligand|compound|drug)",
    EMPTY: r"empty|unused|not used|-+",
    STANDARD: r"standards?|std|calibrat(or|ion)",
    REFERENCE: r"ref(erence)?",
    CONTROL: r"((pos(itive)?|neg(ative)?|neutral|high|low|max|min)[ ._-]*)?(controls?|ctrl)|pos(itive)?"
    r"|neg(ative)?|(full|max|min|no|100 ?%|0 ?%)[ ._-]*(effect|inhibition|signal)",
}
_NEUTRAL = re.compile(r"(?i)(neg|neutral|no\b|0).*|controls?|ctrl")


def named(text: str) -> str | None:
    """The role that the text names. That of a sample is empty."""
    if _SAMPLE.fullmatch(text):
        return ""
    return next((role for role, words in _WORDS.items() if re.fullmatch(f"(?i){words}", text)), None)


def may_be_neutral(control: str) -> bool:
    """Whether a control of this name may be one that has no effect."""
    return bool(_NEUTRAL.fullmatch(control))
