"""Titrations that are followed by fluorescence anisotropy, by NMR or by spectra."""
