"""The models and readers that instruments offer: the built-in families, and those of other packages."""

import functools
import importlib.metadata
import logging
import pkgutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mechfit import arrangement
from mechfit.data.reading import Reading
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.instruments import BUILT_IN, Instrument
from mechfit.remedies import Drop, Remedy

if TYPE_CHECKING:  # these load JAX, which reading a file does not need
    from mechfit.data.record import Record
    from mechfit.language.model import Model

log = logging.getLogger("mechfit")


class Offer(NamedTuple):
    kind: str  # a field of Instrument
    key: str  # a model's name, or the ending of a file's
    family: str
    target: str
    record: str = ""

    def load(self, target: str = "") -> Any:
        try:
            return pkgutil.resolve_name(target or self.target)
        except Exception as error:
            raise self.fault(f"{target or self.target} cannot be imported ({error!r})") from error

    def call(self, path: Path) -> Any:
        function = self.load()
        try:
            return function(path)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The instrument {self.family} failed on {path.name} ({error!r}). Check the file, or tell "
                "that package's author."
            ) from error

    def fault(self, what: str) -> "Broken":
        return _broken(self.family, what)


class Broken(InputError):
    """An instrument is at fault, and the user's files are not."""


def _broken(family: str, what: str) -> Broken:
    return Broken(f"The instrument {family} is broken: {what}. Update or uninstall its package.")


@functools.cache
def warn_once(message: str) -> None:
    log.warning(message)


@functools.cache
def _offers() -> list[Offer]:
    found = [each for family, own in BUILT_IN.items() for each in _offered(family, own)]
    for entry in importlib.metadata.entry_points(group="mechfit.instruments"):
        family = f"{entry.name!r} (from {entry.dist.name})" if entry.dist else repr(entry.name)
        try:
            found += list(_offered(family, entry.load()))
        except Exception as error:
            warn_once(str(_broken(family, f"{entry.value} cannot be loaded ({error!r})")))
    return found


def _offered(family: str, instrument: Instrument) -> Iterator[Offer]:
    if not isinstance(instrument, Instrument):
        raise TypeError("it is not a mechfit.Instrument")
    offers = [
        *(Offer("models", str(each).rpartition(":")[2], family, each) for each in instrument.models),
        *(Offer("model_files", end.lower(), family, each) for end, each in instrument.model_files.items()),
        *(
            Offer("readers", end.lower(), family, each, record)
            for record, readers in instrument.readers.items()
            for end, each in readers.items()
        ),
    ]
    for offer in offers:
        texts = offer.target, offer.record or ":"
        if not all(isinstance(each, str) and ":" in each for each in texts):
            raise TypeError('its models, records and functions must be a list or dictionary of "module:name"')
        if offer.kind != "models" and Path(f"name{offer.key}").suffix != offer.key:
            raise ValueError(f'{offer.key!r} must be one ending, such as ".dat"')
        yield offer


def _only(kind: str, key: str) -> Offer | None:
    """What is built in comes first and stays. Of two other packages, neither is chosen."""
    offers = [each for each in _offers() if each[:2] == (kind, key)]
    if len(offers) > 1 and offers[0].family not in BUILT_IN:
        raise Broken(_clash(key, offers))
    for each in offers[1:]:
        _refuse_built_in(each)
    return next(iter(offers), None)


def _clash(what: str, offers: list[Offer]) -> str:
    return (
        f"The instruments {listed(each.family for each in offers)} each claim {what}. Uninstall all but one."
    )


def _refuse_built_in(offer: Offer) -> None:
    warn_once(f"The instrument {offer.family} claims {offer.key}, which is built in. The built-in is used.")


def model_names(built_in: Collection[str]) -> list[str]:
    offered = [each for each in _offers() if each.kind == "models"]
    for each in offered:
        if each.key in built_in:
            _refuse_built_in(each)
    return list(dict.fromkeys([*built_in, *sorted(each.key for each in offered)]))


def named_model(name: str) -> "Model":
    from mechfit.language.model import Model

    offer = _only("models", name)
    assert offer is not None
    model = offer.load()
    if not isinstance(model, Model) or model.name != name:
        raise offer.fault(f"{offer.target} is not a model called {name}")
    return model


def model_in(path: Path) -> "Model | None":
    """None unless an instrument makes models of such files."""
    from mechfit.language.model import Model

    offer = _only("model_files", path.suffix.lower())
    if not offer:
        return None
    model = offer.call(path)
    if not isinstance(model, Model):
        raise offer.fault(f"{offer.target} returns no model")
    return model


def readers_of(path: Path) -> list[Offer]:
    return [offer for offer in _offers() if offer[:2] == ("readers", path.suffix.lower()) and path.is_file()]


def read(
    kind: "type[Record]",
    path: Path,
    settings: Mapping[str, str],
    by: Sequence[str] = (),
    refused: dict[str, InputError] | None = None,
) -> list[Reading]:
    """Each experiment in a file: by the one instrument that recognises it, or else by the arrangement."""
    from mechfit.data.record import declared, family_of

    intake = family_of(kind).intake
    found = {}
    for offer in readers_of(path):
        try:
            found[offer] = _fields(offer, kind, path)
        except Broken as error:
            warn_once(str(error))
    claimed = [offer for offer, fields in found.items() if fields is not None]
    if len(claimed) > 1:
        raise InputError(_clash("this file", claimed))
    if not claimed:
        return arrangement.read(path, intake, declared(kind), settings, by, refused)
    family = claimed[0].family
    for name in settings:
        if name in intake.settings and name != "molar_mass":
            raise InputError(
                f"The instrument {family} reads it, and has no use for {name}.",
                Remedy.of("To go on without it", Drop(name)),
            )
    arrangement.refuse_for_an_own_format(settings, by)
    note = Finding("info", "input", f"It was read by the instrument {family}.")
    return [Reading(dict(found[claimed[0]] or {}), [note])]


def _fields(offer: Offer, kind: "type[Record]", path: Path) -> Mapping[str, object] | None:
    from mechfit.data.record import Record

    record = offer.load(offer.record)
    if not (isinstance(record, type) and issubclass(record, Record)):
        raise offer.fault(f"{offer.record} is not a record")
    # By its fields and their units, not its class: a model may hold a copy of that.
    fields = offer.call(path) if record.units().items() <= kind.units().items() else None
    if fields is None:
        return None
    if not isinstance(fields, Mapping) or not fields.keys() <= {*record.units(), *record.options()}:
        raise InputError(str(offer.fault(f"{offer.target} must return fields of {record.__name__}")))
    return fields
