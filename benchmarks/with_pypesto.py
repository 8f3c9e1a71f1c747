"""A PEtab problem by pyPESTO with AMICI: multistart with Fides, then adaptive Metropolis from the best fit.

Usage: python with_pypesto.py PROBLEM.yaml FOLDER STEPS. Its CPU seconds leave the compilation out.
"""

import json
import logging
import sys
import time

import numpy as np
import pypesto.optimize
import pypesto.petab
import pypesto.sample
from arviz_stats.base import array_stats

STARTS = 20

file, folder, steps = sys.argv[1:]
np.random.seed(0)
problem = pypesto.petab.PetabImporter.from_yaml(file, output_folder=folder).create_problem(verbose=False)
logging.disable(logging.WARNING)

began = time.process_time()
optimiser = pypesto.optimize.FidesOptimizer(verbose=logging.CRITICAL)
result = pypesto.optimize.minimize(problem, optimiser, STARTS, progress_bar=False)
searched = time.process_time()
sampler = pypesto.sample.AdaptiveMetropolisSampler({"show_progress": False})
chain = pypesto.sample.sample(problem, int(steps), sampler, result=result).sample_result.trace_x[0]
kept = chain[len(chain) // 5 :].T[:, None]
ess = min(array_stats.ess(kept, method="bulk").min(), array_stats.ess(kept, method="tail", prob=0.05).min())
found = {"search": searched - began, "sampling": time.process_time() - searched, "ess": ess}
print(json.dumps(found | {"best": -result.optimize_result.fval[0]}))
