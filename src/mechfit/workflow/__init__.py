"""From a model and its data to a stored result. Nothing here knows any particular model."""
