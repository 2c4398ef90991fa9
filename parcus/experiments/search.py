"""`GridSearch` under the import that release 0.1 showed."""

from parcus.experiments.recipes.grid_search import GridSearch

__all__ = ["GridSearch"]
