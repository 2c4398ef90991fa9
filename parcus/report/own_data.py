"""`parcus.classifier.own_data` under the import that release 0.1 showed."""

from parcus.classifier.own_data import *  # noqa: F403
