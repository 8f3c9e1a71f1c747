"""What the models of single molecules and channels share: their records, and hidden Markov arithmetic."""

from mechfit.data.clamp import VoltageClamp
from mechfit.data.traces import Traces
from mechfit.data.trajectories import Trajectories
from mechfit.kinetics.hidden import Hidden, walk

__all__ = ["Hidden", "Traces", "Trajectories", "VoltageClamp", "walk"]
