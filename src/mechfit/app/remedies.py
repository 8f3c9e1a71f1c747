"""A message's settings, such as `--set leave_out=2`, as buttons that make the change."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

from markupsafe import Markup

from mechfit.app.changes import Change, as_json
from mechfit.app.study import Models, Run, Study, declared, stem
from mechfit.reporting.wording import worded

_WORD = r"""'(?:[^']|'"'"')*'|"[^"]*"|[^\s()]*[^\s().,;:]"""
_FLAG = rf"--(set|prior|by|pool|shared|each|reference) ({_WORD})"
_FLAGS = re.compile(rf"(?:mechfit compare with )?(?P<flags>{_FLAG}(?: {_FLAG})*)|--budget")
_PLACEHOLDER = re.compile(r"|NAME|FILE|NUMBER|N|<.*|.*\.\.\.")
_EXAMPLES = "unit", "columns"  # whose values in a message are never more than examples


@dataclass(frozen=True)
class Remedies:
    study: Study
    models: Models
    run: Run | None = None  # if the messages are about one
    files: Mapping[str, str] = field(default_factory=dict)  # of the experiments and groups
    tried: Collection[str] | None = None  # in a fit's findings, the settings that it has worked out
    labels: Mapping[str, str] = field(default_factory=dict)
    asked: str = ""  # a setting whose choices the page offers by itself

    def __call__(self, message: str) -> Markup:
        parts, at = [], 0
        named = (each for each in self.study.runs if message.startswith((f"{each.name}: ", f"{each.path}: ")))
        if not self.run and self.tried is None and (run := next(named, None)):
            return replace(self, run=run)(message)
        for match in _FLAGS.finditer(message):
            parts += [worded(message[at : match.start()], self.labels), self._controls(match["flags"])]
            at = match.end()
        return Markup().join([*parts, worded(message[at:], self.labels)])

    def _controls(self, flags: str | None) -> Markup:
        """A number that a message only gives as an example must be typed, so it gets a link to its field."""
        if flags is None:
            return _link("budget", tab="model", field="budget")
        pairs = [(flag, _unquoted(word)) for flag, word in re.findall(_FLAG, flags)]
        found = [self._changes(*each) for each in pairs]
        if not all(found):
            return Markup(", ").join(self._way_to(*each) for each in pairs)
        words = ", ".join(w.replace("=", " = ", 1) if "=" in w else f"{flag} {w}" for flag, w in pairs)
        changes = as_json(each for own in found for each in own)
        return Markup('<button class="remedy" data-change="{}">{}</button>').format(changes, words)

    def _runs(self, key: str) -> list[tuple[Run, str]]:
        """Those that a setting is for, each with the key that it gets."""
        name, target = stem(key), key.partition("[")[2][:-1]
        fitted = [self.run] if self.run else self.study.fitted(self.models)
        if not target:
            return [(each, name) for each in fitted if name in declared(self.models, each)]
        groups = self.study.groups(self.models)
        if named := [each for each in self.study.runs if target in (each.name, groups.get(each.name))]:
            return [(each, name) for each in named]
        return [(each, key) for each in self.study.runs if each.path == self.files.get(target)]

    def _changes(self, flag: str, word: str) -> list[Change]:
        key, _, value = word.rpartition("]=") if "]=" in word else word.partition("=")
        key += "]" * ("]=" in word)
        if flag in ("each", "reference") or _PLACEHOLDER.fullmatch(
            value if flag in ("set", "prior") else word
        ):
            return []
        if flag == "prior":
            return [Change("prior", name=key, value=value)] * (self.tried is not None)
        if flag == "by" and word == "file":
            return [Change("group", each.name, value=each.name) for each in self.study.fitted(self.models)]
        if flag == "by":
            return [Change("study", name="by", value=word.removeprefix("group,"))] * (word != "group")
        if flag != "set":
            return [Change("pool" if flag == "pool" else "shared", name=word, value="yes")]
        found = []
        for run, own in self._runs(key):
            known, options = declared(self.models, run).get(stem(key)), self.models[run.model].options
            if not known or known.kind == "file" or stem(key) in (*_EXAMPLES, self.asked):
                return []
            worked_out = self.tried is not None and (known.kind == "option" or word in self.tried)
            if re.match(r"[-+.\d]", value) and not worked_out:
                return []
            found.append(
                Change("option", run.model, key, value)
                if key in options
                else Change("set", run.name, own, value)
            )
        return [each for at, each in enumerate(found) if each not in found[:at]]

    def _way_to(self, flag: str, word: str) -> Markup:
        name = stem(word.partition("=")[0])
        if flag == "each":
            return _link("Compare", tab="compare")
        if flag == "prior":
            return _link(f"the prior of {name}", tab="model", field=f"prior-{name}")
        if flag != "set" or name == "group":
            return _link("Arrange", tab="arrange")
        runs = [run for run, _ in self._runs(word.partition("=")[0]) or self._runs(name)]
        value = word.partition("=")[2]
        words = name + f" (such as {value})" * (not _PLACEHOLDER.fullmatch(value) and name != self.asked)
        if runs and name in self.models[runs[0].model].options:
            return _link(words, tab="model", field=f"option-{runs[0].model}-{name}")
        return (
            _link(words, tab="data", run=runs[0].name, field=f"set-{name}") if runs else Markup.escape(words)
        )


def _unquoted(word: str) -> str:
    return word[1:-1].replace("'\"'\"'", "'") if word[0] == word[-1] in "'\"" else word


def _link(words: str, **place: str) -> Markup:
    return Markup('<a href="#{}">{}</a>').format(urlencode(place), words)
