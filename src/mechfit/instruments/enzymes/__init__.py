"""Enzyme kinetics, from initial rates or from whole progress curves."""
