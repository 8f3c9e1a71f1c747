"""How a table or a plate becomes one sample's doses and responses."""

from collections.abc import Sequence
from dataclasses import replace

from mechfit.data.screening import Label
from mechfit.data.wanted import Wanted
from mechfit.formats import Technique
from mechfit.instruments.common.intake import AssayIntake

_SYNONYMS = {
    "dose": r"conc(entration)?\.?",
    "response": r"signal|(cell )?viability|(enzyme )?activity|inhibition|block|effect|growth",
}


class DosesIntake(AssayIntake):
    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            synonyms=_SYNONYMS,
            headed=["dose"],
            plain_units=["%"],
            techniques=[Technique.PLATE],
        )

    def samples(self, labels: Sequence[Label]) -> Sequence[str]:
        return [each.title for each in labels if each.divides]
