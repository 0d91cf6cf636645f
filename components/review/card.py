"""A review as MLflow's own pages show it: the version's description and tags."""

from urllib.parse import urlencode

from polystyle.components.review import changes, gates
from polystyle.components.review.comparison import Comparison
from polystyle.components.storage import step_files
from polystyle.components.system.templating import render

MAX_DESCRIPTION = 5000  # the width of MLflow's column


def tags(found: Comparison) -> dict[str, str]:
    verdicts = gates.judge(found)
    return {
        "review": gates.overall(verdicts),
        "review.standing": changes.standing(found),
        "review.against": str(found.champion.version if found.champion else "none"),
        **{f"gate.{name}": verdict.outcome for name, verdict in verdicts.items()},
    }


def model_card(found: Comparison, rows: int | None = None) -> str:
    return render(__file__, "model_card.md", found=found, rows=rows)


def description(found: Comparison, run_id: str, experiment_id: str) -> str:
    """The verdicts, the sheet and the model card, with as many rows as MLflow has room for."""
    sheet = urlencode(
        {"path": f"review/{found.place}/{step_files.SIDE_BY_SIDE}", "run_uuid": run_id}
    )
    for rows in (24, 12, 6, 3, 1, 0):
        review = render(
            __file__, "review.md", found=found, verdicts=gates.judge(found), tags=tags(found),
            rows=rows, changes=changes.changes_in(found),
            sheet=f"get-artifact?{sheet}", run=f"#/experiments/{experiment_id}/runs/{run_id}/artifacts",
        )  # fmt: skip
        if len(text := f"{review}\n{model_card(found, rows)}") <= MAX_DESCRIPTION:
            break
    return text[:MAX_DESCRIPTION]
