"""Reading the small YAML files that people type."""

from pathlib import Path
from typing import Any

import yaml

from ..errors import PolystyleError

MAX_BYTES = 1_000_000


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _TextLoader(_Loader):
    """For names, which may look like numbers or dates."""

    yaml_implicit_resolvers = {}  # noqa: RUF012


def read_yaml(path: Path, failure: type[PolystyleError], as_text: bool = False) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise failure(f"{path} is over the limit of {MAX_BYTES:,} bytes. Is it the right file?")
        content = path.read_bytes()
        # JSON is YAML, but for the tabs that it may be indented with.
        return yaml.load(
            content.replace(b"\t", b" ") if path.suffix == ".json" else content,
            _TextLoader if as_text else _Loader,
        )
    except OSError as error:
        raise failure(f"{path} cannot be read: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise failure(f"{path}{line} is not valid YAML: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise failure(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
