"""A registered version's review against a champion: fetched if it was made, and made if not."""

from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from polystyle.components.registry import card, contest, lookup
from polystyle.components.registry.comparison import Comparison, place_for
from polystyle.components.support.settings import Settings

log = getLogger(__name__)


def against(
    client: MlflowClient, version: ModelVersion, champion: ModelVersion | None
) -> Comparison | None:
    """None for a version that has no faces stored."""
    if "review.against" not in version.tags:
        return None
    place = f"review/{place_for(champion and int(champion.version))}"
    with TemporaryDirectory() as scratch:
        if f"{place}/comparison.json" in {
            a.path for a in client.list_artifacts(version.run_id, place)
        }:
            found = Comparison.load(lookup.download(client, version, place, Path(scratch)))
        else:
            log.info("Version %s has not met this champion yet. Scoring it now.", version.version)
            review = lookup.download(client, version, "review", Path(scratch))
            earlier = Comparison.load(review / f"against-{version.tags['review.against']}")
            found = contest.compare(earlier, review, champion, Settings().torch_device)
            # The comparison goes last: it is what says that the folder is whole.
            for file in sorted((review / found.place).iterdir(), reverse=True):
                client.log_artifact(version.run_id, str(file), place)
    return found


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
