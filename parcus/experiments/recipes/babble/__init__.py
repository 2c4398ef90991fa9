"""Babble Labble (Hancock et al. 2018): written explanations become rules that vote."""
