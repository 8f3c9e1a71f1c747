"""Text, figures and pages, drawn from a stored result alone."""
