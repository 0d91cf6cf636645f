"""An MLflow server's registry, through its REST API. MLflow's own client would be most of an image."""

import os
import re
from pathlib import Path

import requests

from ..engine import Engine
from ..errors import PolystyleError, UsageError
from .following import Version

TIMEOUT = 30


class MlflowServer:
    def __init__(self, address: str) -> None:
        if not (found := re.fullmatch(r"models:/([^/@]+)(?:@([\w-]+)|/([0-9]{1,9}))", address)):
            raise UsageError(f"'{address}' should read models:/NAME@ALIAS or models:/NAME/VERSION.")
        self.address, (self.name, self.alias, self.number) = address, found.groups()
        self.server, self.session = (
            os.environ.get("MLFLOW_TRACKING_URI", "").rstrip("/"),
            requests.Session(),
        )
        if not self.server.startswith(("http://", "https://")):
            raise UsageError(
                "Set MLFLOW_TRACKING_URI to the MLflow server's http:// or https:// address."
            )
        if user := os.environ.get("MLFLOW_TRACKING_USERNAME"):
            self.session.auth = (user, os.environ.get("MLFLOW_TRACKING_PASSWORD", ""))
        elif token := os.environ.get("MLFLOW_TRACKING_TOKEN"):
            self.session.headers["Authorization"] = f"Bearer {token.strip()}"
        self.session.headers["Connection"] = (
            "close"  # the server would drop it just as the next look comes
        )
        self.session.verify = os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH") or True

    def _get(self, route: str, **query: str) -> requests.Response | None:
        """None if there is no such thing. No message holds the address, which may hold a password."""
        try:
            answer = self.session.get(
                f"{self.server}/{route}", params=query, stream=True, timeout=TIMEOUT
            )
        except requests.RequestException as error:
            raise PolystyleError(
                f"The MLflow server cannot be reached ({type(error).__name__}). Check MLFLOW_TRACKING_URI."
            ) from None
        if answer.ok:
            return answer
        with answer:
            if answer.status_code in (400, 404):
                return None
            raise PolystyleError(
                f"The MLflow server answered {answer.status_code}. Check its log, "
                "and the MLFLOW_TRACKING_ variables."
            )

    def look_up(self) -> Version:
        if self.alias:
            answer = self._get(
                "api/2.0/mlflow/registered-models/alias", name=self.name, alias=self.alias
            )
        else:
            answer = self._get(
                "api/2.0/mlflow/model-versions/get", name=self.name, version=self.number
            )
        if answer is None:
            raise UsageError(
                f"The registry has no {self.address}. `polystyle registry list` shows what it has."
            )
        found = answer.json()["model_version"]
        return Version(self.name, str(found["version"]), found["source"])

    def download(self, version: Version, part: str, file: Path) -> bool:
        if of_a_run := re.fullmatch("runs:/([^/]+)/(.+)", part):
            answer = self._get("get-artifact", run_id=of_a_run[1], path=of_a_run[2])
        else:
            answer = self._get(
                "model-versions/get-artifact", name=version.name, version=version.number, path=part
            )
        if answer is not None:
            with answer, file.open("wb") as stream:
                stream.writelines(answer.iter_content(2**20))
        return answer is not None

    def open_without_graphs(self, version: Version) -> Engine:
        raise PolystyleError(
            f"Version {version.number} is from another release, and has no graphs for this runtime. "
            "Serve it with `polystyle serve`, or run `polystyle export` on it."
        )
