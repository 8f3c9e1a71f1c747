"""The unfolding of proteins by heat and by denaturants."""
