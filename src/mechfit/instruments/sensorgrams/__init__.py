"""Surface plasmon resonance and bio-layer interferometry."""
