"""Write the checkout's params.yaml and dvc.yaml, from the settings and the table of steps."""

from pathlib import Path

from polystyle.components.config.resolving import resolve, to_yaml
from polystyle.pipelines import dvc_stages

PARAMS = """\
# The settings that have an effect with the default recipes, at their defaults. `make generated`
# writes this file, and docs/settings.md explains it. A run that is started in this folder reads it.
"""
STAGES = """\
# `dvc repro` runs the pipeline. `make generated` writes this file from pipelines/steps.py.
# `survey` lists the code, libraries and settings behind each step, so that a step reruns only for
# its own. On a fresh clone it also fills data/styles and data/faces with the demo's pictures.
"""

if __name__ == "__main__":
    root, settings = Path(__file__).parents[1], resolve()
    (root / "params.yaml").write_text(PARAMS + to_yaml(settings))
    (root / "dvc.yaml").write_text(STAGES + dvc_stages.to_yaml(dvc_stages.definition(settings)))
