"""Differential equations, given as formulas: solved exactly if linear, and by a stiff solver if not."""
