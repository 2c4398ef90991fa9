"""Quicker ways to do what `plain.py` defines, for a whole grid. No need to read or edit them."""
