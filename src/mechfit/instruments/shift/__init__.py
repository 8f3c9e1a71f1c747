"""Thermal shift assays: plates of melts, each fitted alone and then set against the control wells."""
