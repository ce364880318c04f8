"""The processes that share a fit. This module is light, so that they can be started early."""

from glassfit.numerics.processes import recruit

WORKFLOW = "glassfit.workflows.fit.workflow"
FIT_WORKERS = 4  # beside the process that was called, which makes one for each fold


def start_workers() -> None:
    """They import the workflow while this process does."""
    recruit(WORKFLOW, FIT_WORKERS)
