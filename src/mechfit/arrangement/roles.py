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
_SHARE = r"([\d.,]+ ?%)"
_CONTROL = "(controls?|ctrl|ctl)"
# Beside series of doses these are controls too. Elsewhere they may well be samples.
_IN_A_SCREEN = {
    BLANK: rf"(blanks?|blk) ?\d+|(buffer|medium|media) ({_CONTROL}|alone)",
    VEHICLE: rf"({_SHARE} ?)?(vehicle|veh|DMSO|solvent|PBS|water|untreated)( ?\(?{_SHARE}\)?)?"
    rf"( (only|alone|{_CONTROL}))?|cells? (only|alone)|no treatment",
    CONTROL: rf"[NP]C|[ZH]PE|NSB|totals?|max|min|high|low|{_CONTROL} ?[-+]|[-+] ?{_CONTROL}|\w+ {_CONTROL}"
    r"|(100|0) ?% ?(kill|lysis|death|activity|viability)",
}
_NEUTRAL = re.compile(
    rf"(?i)(neg|neutral|no\b|0).*|{_CONTROL} ?-?|- ?{_CONTROL}|NC|ZPE|totals?|max|min|high|low"
    rf"|(virus|cells?|enzyme|growth)[ _]{_CONTROL}"
)


def named(text: str) -> str | None:
    """The role that the text names. That of a sample is empty."""
    if _SAMPLE.fullmatch(text):
        return ""
    return next((role for role, words in _WORDS.items() if re.fullmatch(f"(?i){words}", text)), None)


def named_in_a_screen(text: str) -> str | None:
    """For wells that have no series of doses, on a plate whose samples do."""
    role = named(text)
    if role is not None:
        return role
    words = text.replace("_", " ")
    return next((role for role, own in _IN_A_SCREEN.items() if re.fullmatch(f"(?i){own}", words)), None)


def may_be_neutral(control: str) -> bool:
    """Whether a control of this name may be one that has no effect."""
    return bool(_NEUTRAL.fullmatch(control))
