"""Simulated titrations, in the files that a calorimeter's programs write."""

import numpy as np

SHOTS, SHOT, CELL_VOLUME = 16, 15.0, 1400.0  # uL


def heats(seed, *, cell=50.0, syringe=700.0, Kd=2.0, dH=-8.0):
    """In ucal, for one site, with concentrations in uM and dH in kcal/mol."""
    dilution = 1 - SHOT / CELL_VOLUME
    kept = dilution ** np.arange(SHOTS + 1)
    protein, ligand = cell * kept, syringe * (1 - kept)
    total = protein + ligand + Kd
    bound = (total - np.sqrt(total**2 - 4 * protein * ligand)) / 2
    binding = 1e-3 * CELL_VOLUME * dH * (bound[1:] - dilution * bound[:-1])
    return binding - 1 + np.random.default_rng(seed).normal(0, 0.3, SHOTS)


def dh_file(path, seed, *, cell=50.0, syringe=700.0, **truth):
    """With `cell=0` it is a blank."""
    lines = ["10", f"0,{SHOTS},0,0,0", f"25,{cell / 1000},{syringe / 1000},{CELL_VOLUME / 1000},0", "0", "0"]
    lines += [f"{SHOT},{heat:.3f}" for heat in heats(seed, cell=cell, syringe=syringe, **truth)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def sedphat_folder(path, seed, cells, *, syringe=700.0, **truth):
    """A project with a run for each name in `cells`, which gives that run's concentration."""
    path.mkdir(parents=True)
    (path / path.name).write_text("".join(f"{at} 1 {name}.xp\n" for at, name in enumerate(cells)))
    for at, (name, cell) in enumerate(cells.items()):
        own = heats(seed + at, cell=cell, syringe=syringe, **truth)
        rows = "".join(f"{heat:.3f}\t{SHOT}\n" for heat in own)
        (path / f"{name}.nitpic").write_text(f"DH\tINVJ\n{rows}")
        per_mole = 1e6 / (syringe * SHOT)
        bars = "".join(f"{(heat + 0.3) * per_mole:.1f} {(heat - 0.3) * per_mole:.1f}\n" for heat in own)
        (path / f"{name}.error-dat").write_text(bars)
        (path / f"{name}.xp").write_text(
            f"25 (Temperature)\n{cell} (ITCInicellconc)\n{syringe} (ITCsyringconc)\n"
            f"{CELL_VOLUME} (ITCcellvolume)\n"
        )
    return path
