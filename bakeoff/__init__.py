"""Compare classifiers or regressors fairly, and promote the better one."""

from bakeoff.project.api import Project, init, load

__all__ = ["Project", "init", "load"]
