import numpy as np
from jax import Array

import mechfit as mf


class Fall(mf.Record):
    time: Array = mf.column("s")
    distance: Array = mf.column("m")


FALL = Fall.build({"time": np.arange(1, 21) / 2, "distance": np.zeros(20)})


@mf.model(example=mf.Example(FALL, truth={"velocity": 9.0, "sigma": 1.5}))
def terminal_velocity(m: mf.Recorder, fall: Fall) -> None:
    """An object falls at a steady speed: distance = velocity x time, plus noise."""
    velocity = m.param("velocity", mf.Uniform(0, 100), unit="m/s", about="terminal velocity")
    sigma = m.nuisance("sigma", mf.LogUniform(1e-4, 100), unit="m", label="σ", about="noise in each distance")
    noise = mf.Normal(velocity * fall.time, sigma)
    m.observe("distance", noise, fall.distance, x=fall.time, x_label="time (s)", unit="m")
