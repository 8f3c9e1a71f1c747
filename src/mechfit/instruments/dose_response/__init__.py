"""Dose-response curves: their scale, their plates and controls, their artefacts and their calls."""
