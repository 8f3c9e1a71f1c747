"""What a user can do about an error or a finding, as data. Each face words it in its own way."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct

type ArgumentName = Literal[
    "after",
    "backend",
    "budget",
    "by",
    "chains",
    "confirm",
    "device",
    "ess",
    "out",
    "pool",
    "protocols",
    "reference",
    "shared",
    "sweep",
    "targets",
    "thorough",
]


class _Step(Struct, frozen=True, tag_field="step", tag=str.lower, omit_defaults=True):
    pass


class Setting(_Step, frozen=True):
    """Give a setting this very value. `target` names the experiment or group, unless it is for all."""

    name: str
    value: str
    target: str = ""


class Question(_Step, frozen=True):
    """A setting whose value only the user knows. It is one of `choices`, or else looks like `example`."""

    name: str
    example: str = ""
    choices: tuple[str, ...] = ()
    target: str = ""


class Drop(_Step, frozen=True):
    """Take back a setting that was given."""

    name: str
    target: str = ""


class Prior(_Step, frozen=True):
    """Give a parameter this prior or, without a `value`, one of the user's choosing."""

    name: str
    value: str = ""


class Argument(_Step, frozen=True):
    """Give this argument of the command or function. Without a `value`, the user chooses it."""

    name: ArgumentName
    value: str = ""


class DropArgument(_Step, frozen=True):
    """Take back an argument that was given."""

    name: ArgumentName


class CompareEach(_Step, frozen=True):
    """Weigh all the choices of one of the model's options against each other."""

    option: str


class InBatch(_Step, frozen=True):
    """Give the same model, files and settings to a batch, with `by` if that is not empty."""

    by: str = ""


type Step = Setting | Question | Drop | Prior | Argument | DropArgument | CompareEach | InBatch


class Remedy(Struct, frozen=True):
    """Steps that are all taken together. `purpose` opens the sentence, as in "If they are replicates"."""

    purpose: str
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, purpose: str, *steps: Step) -> "Remedy":
        return cls(purpose, steps)


type Wording = Callable[[Sequence[Step]], str]


def in_words(steps: Sequence[Step]) -> str:
    """For a spreadsheet, a report or a Python session, where there are neither flags nor buttons."""
    return " and ".join(map(_step_in_words, steps))


def _step_in_words(step: Step) -> str:
    match step:
        case Setting(name, value, target):
            return f"set {_for(name, target)} to {value}"
        case Question(name, example, choices, target):
            if choices:
                return f"set {_for(name, target)} to {' or '.join(choices)}"
            hint = f" (such as {example})" if example else ""
            return f"set {_for(name, target)}{hint}"
        case Drop(name, target):
            return f"leave out the setting {_for(name, target)}"
        case Prior(name, value):
            return f"give {name} the prior {value}" if value else f"state a prior for {name}"
        case Argument(name, value):
            return f"give the argument {name}={value}" if value else f"give the argument {name}"
        case DropArgument(name):
            return f"leave out the argument {name}"
        case CompareEach(option):
            return f"compare the choices of {option}"
        case InBatch(by):
            return f"run a batch with the argument by={by}" if by else "run a batch"


def _for(name: str, target: str) -> str:
    return f"{name} of {target}" if target else name


def sentence(remedy: Remedy, wording: Wording = in_words) -> str:
    action = wording(remedy.steps)
    if remedy.purpose:
        return f"{remedy.purpose}, {action}."
    return f"{action[0].upper()}{action[1:]}."


def spelled_out(message: str, remedies: Iterable[Remedy], wording: Wording = in_words) -> str:
    """A message, followed by a sentence for each of its remedies."""
    return " ".join([message, *(sentence(remedy, wording) for remedy in remedies)])
