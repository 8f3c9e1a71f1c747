"""One joint fit of simulated titrations. Usage: joint_fit.py COUNT FOLDER [sweep]"""

import resource
import sys

import mechfit as mf

runs = [mf.simulate("itc", seed=seed) for seed in range(int(sys.argv[1]))]
result = mf.fit("itc", runs, sweep="sweep" in sys.argv[3:], progress=False)
result.save(sys.argv[2])
print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB  {result.verdict}")
