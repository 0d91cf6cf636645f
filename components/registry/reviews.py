"""A registered version's review against a champion: fetched if it was made, and made if not."""

from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from polystyle.components.config.settings import Settings
from polystyle.components.registry import champion_comparison, lookup
from polystyle.components.review import card
from polystyle.components.review.comparison import Comparison, place_for

log = getLogger(__name__)


def against(
    client: MlflowClient, version: ModelVersion, champion: ModelVersion | None
) -> Comparison | None:
    """None for a version that has no faces stored."""
    if "review.against" not in version.tags:
        return None
    place = f"review/{place_for(champion and int(champion.version))}"
    # Not through the client, which remembers where a run's files were before a project moved.
    address = client.get_run(version.run_id).info.artifact_uri
    stored = get_artifact_repository(address, tracking_uri=client.tracking_uri)
    with TemporaryDirectory() as scratch:
        if f"{place}/comparison.json" in {one.path for one in stored.list_artifacts(place)}:
            found = Comparison.load(lookup.download(client, version, place, Path(scratch)))
        else:
            log.info("Version %s has not met this champion yet. Scoring it now.", version.version)
            review = lookup.download(client, version, "review", Path(scratch))
            earlier = Comparison.load(review / f"against-{version.tags['review.against']}")
            found = champion_comparison.compare(earlier, review, champion, Settings().torch_device)
            # The comparison goes last: it is what says that the folder is whole.
            for file in sorted((review / found.place).iterdir(), reverse=True):
                stored.log_artifact(str(file), place)
    return found


def recorded(
    client: MlflowClient, version: ModelVersion, *champion: int | None
) -> Comparison | None:
    """As it was stored: against this champion, which may be gone by now, or else the last one."""
    if "review.against" not in version.tags:
        return None
    place = place_for(*champion) if champion else f"against-{version.tags['review.against']}"
    with TemporaryDirectory() as scratch:
        return Comparison.load(lookup.download(client, version, f"review/{place}", Path(scratch)))


def show_on(client: MlflowClient, version: ModelVersion, found: Comparison) -> None:
    """Puts these verdicts on the version's page, unless they are there already."""
    tags = card.tags(found)
    if tags.items() <= version.tags.items():
        return
    experiment = client.get_run(version.run_id).info.experiment_id
    text = card.description(found, version.run_id, experiment)
    client.update_model_version(version.name, version.version, text)
    for key, value in tags.items():
        client.set_model_version_tag(version.name, version.version, key, value)
