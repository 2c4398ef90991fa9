"""The code that an exported model runs on.

An export gets a copy of this folder and of `encoding/windows.py`, so these files must not import
anything else from parcus.
"""
