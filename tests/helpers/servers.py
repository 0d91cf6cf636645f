"""Real servers on the loopback. MLflow and S3 start with the commands in infra/compose.yaml."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
import requests
import yaml
from botocore.config import Config
from playwright.sync_api import sync_playwright

from commands import ROOT

COMPOSE = yaml.safe_load((ROOT / "infra" / "compose.yaml").read_bytes())["services"]
OFFLINE = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(address, **how):
    return requests.get(address, timeout=5, **how).ok


class Server:
    def __init__(self, command, log, ready, environment=None, **how):
        self.command, self.log, self.ready, self.how = list(map(str, command)), log, ready, how
        self.environment, self.process = os.environ | (environment or {}), None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                stdout=log,
                stderr=log,
                env=self.environment,
                start_new_session=True,
                **self.how,
            )
        return self

    def wait(self):
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):
                if self.ready():
                    return self
            time.sleep(0.3)
        raise AssertionError(f"{self.command[0]} did not start:\n{self.log.read_text()[-3000:]}")

    def send(self, signal_number):
        os.killpg(self.process.pid, signal_number)

    def stop(self, signal_number=signal.SIGKILL):
        with suppress(ProcessLookupError):
            self.send(signal_number)
        self.process.wait()

    def __enter__(self):
        self.start()
        try:
            return self.wait()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()


class Stack:
    def __init__(self, folder: Path):
        self.secrets = {
            name: secrets.token_hex(12) for name in ("key", "secret", "database", "mlflow")
        }
        s3_port, database_port, mlflow_port = free_port(), free_port(), free_port()
        self.mlflow_address = f"http://127.0.0.1:{mlflow_port}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": self.secrets["key"],
            "AWS_SECRET_ACCESS_KEY": self.secrets["secret"],
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "MLFLOW_TRACKING_URI": f"http://team:{self.secrets['mlflow']}@127.0.0.1:{mlflow_port}",
        }
        self.client = boto3.client(
            "s3", "us-east-1", endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.secrets["key"], aws_secret_access_key=self.secrets["secret"],
            config=Config(retries={"total_max_attempts": 1}),
        )  # fmt: skip
        self.folder, self.database_port = folder, database_port
        keys = {name: value for name, value in self.environment.items() if name.startswith("AWS")}

        # A later flag takes an earlier one's place.
        ports = [
            f"-{part}.port{kind}={free_port()}"
            for part in ("master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        (folder / "s3").mkdir()
        weed = ["weed", *COMPOSE["s3"]["command"], f"-dir={folder / 's3'}", "-s3.ip.bind=127.0.0.1"]
        weed += [f"-s3.port={s3_port}", f"-s3.port.grpc={free_port()}", *ports]
        self.s3 = Server(weed, folder / "s3.log", self._s3_takes_writes, keys, cwd=folder)

        database = f"postgresql+psycopg2://mlflow@127.0.0.1:{database_port}/postgres"
        self.database_address = database.replace("@", f":{self.secrets['database']}@")
        mlflow = [
            *COMPOSE["mlflow"]["command"],
            "--host=127.0.0.1",
            f"--port={mlflow_port}",
            "--workers=1",
        ]
        self.mlflow = Server(
            [*mlflow, f"--backend-store-uri={database}"], folder / "mlflow.log",
            lambda: answers(f"{self.mlflow_address}/health"),
            {**keys, "PGPASSWORD": self.secrets["database"], "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            cwd=folder,
        )  # fmt: skip

    def _s3_takes_writes(self):
        subprocess.run(
            COMPOSE["buckets"]["command"], env=self.s3.environment, check=True, capture_output=True
        )
        return self.client.put_object(Bucket="results", Key="ready", Body=os.urandom(2000))

    def postgres(self):
        # PostgreSQL refuses to run as root.
        who = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
        self.folder.chmod(0o777 if who else 0o700)
        (password := self.folder / "password").write_text(self.secrets["database"])
        data = self.folder / "postgres"
        initdb = ["initdb", "-D", data, "-U", "mlflow", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [*initdb, "-A", "scram-sha-256", f"--pwfile={password}"],
            check=True,
            capture_output=True,
            **who,
        )
        where = ["-h", "127.0.0.1", "-p", str(self.database_port)]
        return Server(
            ["postgres", "-D", data, *where, "-k", "", "-F"], self.folder / "postgres.log",
            lambda: subprocess.run(["pg_isready", "-q", *where], check=False).returncode == 0, **who,
        )  # fmt: skip


@contextmanager
def chromium():
    """The system's, or else the one that Playwright has fetched. `make test` sees that there is one."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)
