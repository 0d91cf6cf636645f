"""Running a Great Expectations suite over a table."""

import json
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from polystyle.model.errors import PolystyleError
from polystyle.model.manifests import write_json


class Breach(NamedTuple):
    row: int
    problem: str | None  # the suite's own wording, if it has one


def check(
    suite_name: str,
    rows: Sequence[Mapping[str, Any]],
    parameters: dict[str, Any],
    result_file: Path,
) -> Iterator[Breach]:
    """The rows that break an expectation, in the suite's order. The full result goes to a file."""
    definition = json.loads((files("polystyle.suites") / f"{suite_name}.json").read_bytes())
    order = [(one["type"], one["kwargs"].get("column")) for one in definition["expectations"]]
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("polystyle").add_dataframe_asset(suite_name)
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch(
        {"dataframe": pd.DataFrame(rows)}
    )
    result = batch.validate(
        gx.ExpectationSuite(**definition),
        result_format="COMPLETE",
        expectation_parameters=parameters,
    )
    write_json(result.to_json_dict(), result_file)

    failed = [(one.expectation_config, one.result) for one in result.results if not one.success]
    for config, found in sorted(
        failed, key=lambda f: order.index((f[0].type, f[0].kwargs.get("column")))
    ):
        if not found.get("unexpected_index_list"):
            raise PolystyleError(f"The check {config.type} of the suite '{suite_name}' failed.")
        wording = (config.meta or {}).get("problem")
        for row in found["unexpected_index_list"]:
            value = rows[row][config.kwargs["column"]]
            yield Breach(row, wording and wording.format(value=value, **parameters))
