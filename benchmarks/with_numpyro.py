"""The model by hand in NumPyro: dense mass matrix, parallel chains, compilations cached."""

import case
import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as nd
from numpyro.infer import MCMC, NUTS, init_to_value

numpyro.set_host_device_count(4)
numpyro.enable_x64()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
FAMILIES = {
    "uniform": nd.Uniform,
    "loguniform": nd.LogUniform,
    "lognormal": lambda a, b: nd.LogNormal(jnp.log(a), b),
}
WARM_UP = 1000
DRAWS = 3000
mcmc = None


def model(heat):
    p = {
        name: numpyro.sample(name, FAMILIES[f](float(a), float(b))) for name, (f, a, b) in case.PRIORS.items()
    }
    numpyro.sample("heat", nd.Normal(case.heats(p, jnp), p["sigma"]), obs=heat[case.SKIP :])


def fit(heat, start):
    global mcmc
    kernel = NUTS(model, dense_mass=True, init_strategy=init_to_value(values=start))
    mcmc = mcmc or MCMC(
        kernel, num_warmup=WARM_UP, num_samples=DRAWS, num_chains=4, progress_bar=False, jit_model_args=True
    )
    mcmc.run(jax.random.key(case.SEED), heat)
    return jax.block_until_ready(mcmc.get_samples(group_by_chain=True))


case.report(fit, sampling_share=DRAWS / (WARM_UP + DRAWS))
