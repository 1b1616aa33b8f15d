"""Run the stage whose output this job was started for."""

from cosmili.pipeline.scripts import run_task

run_task()
