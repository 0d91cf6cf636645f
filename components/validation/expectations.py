"""Running Great Expectations suites over tables, and writing their Data Docs."""

import html
import logging
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from polystyle.components.system.code_version import PACKAGE
from polystyle.model.io.manifests import read_json, write_json
from polystyle.runtime.errors import PolystyleError

Rows = Sequence[Mapping[str, Any]]


def _raise_what_it_caught(record: logging.LogRecord) -> bool:
    """On a full disk the site builder would log a traceback, and go on with pages missing."""
    if record.levelno >= logging.ERROR and (error := sys.exception()):
        raise error
    return True


logging.getLogger("great_expectations.render.renderer.site_builder").addFilter(
    _raise_what_it_caught
)


class Breach(NamedTuple):
    row: int
    problem: str | None  # the suite's own wording, if it has one


class Checks:
    """Leaves `<suite>.json` for each suite in `folder`, and on `write_docs` a site in `docs/`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.context = folder, gx.get_context(mode="ephemeral")
        self.context.variables.progress_bars = ProgressBarsConfig(globally=False)
        self.context.delete_data_docs_site("local_site")
        self.source = self.context.data_sources.add_pandas("polystyle")

    def run(self, file: str, rows: Rows, parameters: dict[str, Any]) -> Iterator[Breach]:
        """The rows that break an expectation, in the suite's order."""
        name, definition = Path(file).stem, read_json(PACKAGE / "suites" / file)
        order = [(one["type"], one["kwargs"].get("column")) for one in definition["expectations"]]
        validation = gx.ValidationDefinition(
            name=name,
            data=self.source.add_dataframe_asset(name).add_batch_definition_whole_dataframe("all"),
            suite=self.context.suites.add(gx.ExpectationSuite(**definition)),
        )
        result = self.context.validation_definitions.add(validation).run(
            batch_parameters={"dataframe": pd.DataFrame(rows).map(_as_text)},
            expectation_parameters=parameters,
            result_format="COMPLETE",
        )
        write_json(result.to_json_dict(), self.folder / file)

        failed = [(one.expectation_config, one.result) for one in result.results if not one.success]
        for config, found in sorted(
            failed, key=lambda f: order.index((f[0].type, f[0].kwargs.get("column")))
        ):
            if not found.get("unexpected_index_list"):
                raise PolystyleError(f"The check {config.type} of the suite '{name}' failed.")
            wording = (config.meta or {}).get("problem")
            for row in found["unexpected_index_list"]:
                value = rows[row][config.kwargs["column"]]
                yield Breach(row, wording and wording.format(value=value, **parameters))

    def write_docs(self) -> None:
        site = (self.folder / "docs").resolve()
        store = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(site)}
        index = {"class_name": "DefaultSiteIndexBuilder"}
        self.context.add_data_docs_site(
            "docs",
            {"class_name": "SiteBuilder", "show_how_to_buttons": False, "site_index_builder": index,
             "store_backend": store},
        )  # fmt: skip
        self.context.build_data_docs()
        for ornament in ("fonts", "images"):  # 4 MB that every run would store again
            shutil.rmtree(site / "static" / ornament, ignore_errors=True)


def _as_text(value: object) -> object:
    """Data Docs put a table's values into their pages as they are, and read `$` as a template."""
    if not isinstance(value, str):
        return value
    return html.escape(value.encode(errors="replace").decode()).replace("$", "&#36;")
