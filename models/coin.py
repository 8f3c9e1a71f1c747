from jax import Array

import mechfit as mf


class Tosses(mf.Record):
    """Each row is one round of tossing."""

    tosses: Array = mf.column()
    heads: Array = mf.column()


@mf.model(example=mf.Example(Tosses.build({"tosses": [10] * 8, "heads": [0] * 8}), truth={"p": 0.65}))
def coin(m: mf.Recorder, rounds: Tosses) -> None:
    """A coin's chance of landing heads."""
    p = m.param("p", mf.Beta(1, 1), about="chance of heads")
    m.observe("heads", mf.Binomial(rounds.tosses, p), rounds.heads, point="round")
