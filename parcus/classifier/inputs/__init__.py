"""The first step of a fit: checking everything that it is given. Start with `checked.py`."""
