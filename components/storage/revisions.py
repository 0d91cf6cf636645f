"""Reading one commit of a project: its settings from git, and its pictures through DVC."""

import hashlib
import logging
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import yaml

from polystyle.components.storage import working_copies
from polystyle.components.system import extras
from polystyle.components.system.credentials import cause_of, without_credentials
from polystyle.model.io import checksums
from polystyle.runtime.errors import PolystyleError, UsageError

# Git asks the shell for the password, so that it is in no address and on no command line.
_HELPER = (
    '!f() { printf "username=%s\\npassword=%s\\n" "${GIT_USERNAME:-git}" "$GIT_PASSWORD"; }; f'
)
GIT_SECONDS = 1800


@dataclass(frozen=True)
class Revision:
    clone: Path
    commit: str

    def read(self, path: str) -> bytes | None:
        return _ask(self.clone, "cat-file", "blob", f"{self.commit}:{path}")

    def version_of(self, path: str) -> str | None:
        """DVC's checksum of a folder, or git's if git holds it. None if neither does."""
        if pointer := self.read(f"{path}.dvc"):
            return dvc_version(pointer, f"{path}.dvc")
        found = _ask(self.clone, "rev-parse", "--verify", f"{self.commit}:{path}")
        return found.decode().strip() if found else None

    def fetch(self, path: str, copy: Path) -> None:
        extras.require("dvc")
        from dvc.api import DVCFileSystem

        logging.getLogger("dvc").setLevel(logging.CRITICAL)
        try:
            files = DVCFileSystem(str(self.clone), rev=self.commit, skip_instance_cache=True)
            listed = files.find(path, detail=True)
            for name, info in listed.items():
                file = copy / PurePosixPath(name.lstrip("/")).relative_to(path)
                if ".." in file.relative_to(copy).parts:
                    raise ValueError(f"{name} lies outside the folder")
                content = files.cat_file(name)
                if info.get("md5") not in (
                    None,
                    hashlib.md5(content, usedforsecurity=False).hexdigest(),
                ):
                    raise ValueError(f"the stored copy of {name} is damaged")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            files.close()
            # DVC lists a folder that it cannot reach as empty.
            if not listed:
                raise ValueError("its remote lists no files")
        except Exception as error:  # each kind of remote raises its own types
            remote = None
            with suppress(Exception):  # its settings may be what is wrong
                remote = working_copies.remote_of(self.clone)
            raise PolystyleError(
                f"DVC could not fetch {path} at {self.commit[:10]}: {cause_of(error)}\n"
                "Check that `dvc push` was run, and that the remote, "
                f"{without_credentials(remote or 'none')}, is right and open to your keys. "
                "`polystyle doctor` in a working copy says which."
            ) from error


def dvc_version(pointer: bytes, name: str) -> str:
    try:
        folder = yaml.safe_load(pointer)["outs"][0]
        if "files" in folder:  # with a remote that keeps versions, it has no checksum as a whole
            return checksums.of_values(*((one["relpath"], one["md5"]) for one in folder["files"]))
        return str(folder["md5"])
    except (yaml.YAMLError, LookupError, TypeError) as error:
        raise PolystyleError(f"{name} holds no checksum. Run `dvc add` again.") from error


@contextmanager
def opened(repository: str, revision: str) -> Iterator[Revision]:
    """`repository` is a working copy, or anything that git can clone."""
    with TemporaryDirectory() as scratch:
        clone = Path(repository).resolve()
        if not (clone / ".git").exists():
            clone = Path(scratch)
            helper = (
                ("-c", f"credential.helper={_HELPER}") if os.environ.get("GIT_PASSWORD") else ()
            )
            done = _git(Path(), *helper, "clone", "--quiet", "--", repository, scratch)
            if done.returncode:
                raise PolystyleError(
                    without_credentials(
                        f"Could not clone {repository}: {done.stderr.decode(errors='replace').strip()}\n"
                        "Check the address, and GIT_USERNAME and GIT_PASSWORD if it is private."
                    )
                )
        commit = commit_of(clone, revision) or commit_of(clone, f"origin/{revision}")
        if not commit:
            listed = _ask(clone, "branch", "--all", "--format=%(refname:lstrip=-1)") or b""
            known = ", ".join(sorted({*listed.decode(errors="replace").split()} - {"HEAD"})[:20])
            raise UsageError(
                f"{without_credentials(repository)} has no branch, tag or commit '{revision}'. "
                + (f"Its branches: {known}." if known else "Commit the project first.")
            )
        yield Revision(clone, commit)


def commit_of(clone: Path, revision: str) -> str | None:
    found = _ask(clone, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def commit_with(clone: Path, versions: Mapping[str, str]) -> str | None:
    """The newest commit at which DVC tracked just these versions of these folders."""
    pointers = [f":(literal){path}.dvc" for path in versions]
    for commit in (_ask(clone, "log", "--all", "--format=%H", "--", *pointers) or b"").split():
        revision = Revision(clone, commit.decode())
        if all(revision.version_of(path) == version for path, version in versions.items()):
            return revision.commit
    return None


def _ask(clone: Path, *arguments: str) -> bytes | None:
    done = _git(clone, *arguments)
    return None if done.returncode else done.stdout


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", *arguments], cwd=folder, env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS, check=False,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        raise PolystyleError(f"git gave no answer in {GIT_SECONDS // 60} minutes.") from None
