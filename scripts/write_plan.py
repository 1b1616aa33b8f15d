"""Choose how to run the rest of the analysis."""

from cosmili.pipeline.scripts import run_plan

run_plan()
