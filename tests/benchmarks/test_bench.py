"""`bench paper`, its outside methods, and the preference study."""

import html
import json
import re
import shutil

import pytest
from mlflow import MlflowClient
from PIL import Image

from polystyle.cli import main
from polystyle.components.registry import tracking
from polystyle.experiments.rows import usual_rows
from polystyle.model.prior import describe

from commands import copy_styles
from servers import chromium


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    styles, more = (
        copy_styles(folder / "styles", "ink", "oil"),
        copy_styles(folder / "more", "chalk"),
    )
    flags = [
        "--aligned",
        "--faces=2",
        "--set=finetune.steps=2",
        "--set=finetune.contextual_size=32",
    ]
    return ["bench", "paper", str(styles), f"--more={more}", *flags, "--out", str(folder / "out")]


@pytest.fixture(scope="module")
def bench(call, tmp_path_factory):
    with pytest.raises(SystemExit, match="0"):
        main([*call, "--row=paper-w+:3", "--row=jojogan:2"])
    return tmp_path_factory.getbasetemp() / call[-1]


def rows_of(bench):
    return {row["name"]: row for row in json.loads((bench / "tables" / "tables.json").read_bytes())}


def runs():
    client = MlflowClient(tracking.store_address())
    found = client.search_runs([client.get_experiment_by_name("polystyle-bench").experiment_id])
    return {run.info.run_name: run.data for run in found}, len(found)


def test_each_row_has_its_figures_its_sheets_and_its_run(bench):
    rows, (logged, _) = rows_of(bench), runs()
    assert list(rows["paper-w+-3"]["scores"])[-1] == "chalk"
    assert rows["jojogan-2"]["style_bytes"] > 20 * rows["paper-w+-3"]["style_bytes"]
    table = (bench / "tables" / "tables.md").read_text(encoding="utf-8")
    for name in ("paper-w+-3", "jojogan-2"):
        sifids = [one["sifid_192_at_256px"] for one in rows[name]["scores"].values()]
        assert logged[name].metrics["sifid_192_at_256px"] == pytest.approx(
            sum(sifids) / len(sifids)
        )
        assert f"| {sum(sifids) / len(sifids):.3f} |" in table
        assert logged[name].metrics["train_seconds"] == rows[name]["train_seconds"] > 0
        assert {"sheet.png", "matrix.png"} < {
            file.name for file in (bench / "rows" / name).iterdir()
        }
    assert logged["jojogan-2"].params["mix.mask"] == "jojogan"
    assert "JoJoGAN as released, with finetune.steps = 2" in html.unescape(table)


def test_a_finished_row_is_not_run_again_and_an_outside_copy_scores_the_same(
    cli, call, bench, tmp_path
):
    before, (_, count) = rows_of(bench), runs()
    copy = shutil.copytree(bench / "rows" / "jojogan-2" / "drawn", tmp_path / "copy")
    first = min(copy.glob("*/ink.png"))
    Image.open(first).save(first.with_name("INK.bmp"))
    first.unlink()
    status, said = cli(*call, "--row=jojogan:2", f"--outside=AdaConv={copy}")
    assert (status, "finetune" in said, runs()[1]) == (0, False, count + 1)
    after = rows_of(bench)
    assert after.pop("AdaConv-2")["scores"] == before["jojogan-2"]["scores"]
    assert after == before
    status, said = cli(*call, "--row=jojogan:2", "--set=finetune.steps=1")
    assert (status, "other settings" in said) == (1, True)
    assert rows_of(bench)["jojogan-2"] == before["jojogan-2"]
    first.with_name("INK.bmp").unlink()
    status, said = cli(*call, f"--outside=AdaConv={copy}")
    assert (status, "no picture called ink" in said) == (2, True)


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--row=jojo", "jojogan"),
        ("--row=restyle", "--restyle"),
        ("--set=mix.mask=m2", "mix.mask"),
        ("--outside=../a=b", "name"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(cli, call, flag, named):
    status, said = cli(*call, flag)
    assert (status, named in said, "validate" in said) == (2, True, False)


def test_the_usual_rows_are_the_papers_as_far_as_the_styles_go():
    names = [row.name for row in usual_rows(describe("horse-256"), 90, with_restyle=False)]
    assert {
        "paper-40",
        "paper-80",
        "paper-90",
        "paper-w+-40",
        "oneshot-clip-12",
        "mask-m2-4",
    } < set(names)
    assert not [name for name in names if name.startswith(("likeness", "identity", "restyle"))]


def test_a_study_is_blind_and_its_answers_are_counted_once(cli, bench, tmp_path):
    study, rows = tmp_path / "study", ("paper-w+-3", "jojogan-2")
    assert cli("bench", "study", bench, *rows, "--questions", 4, "--out", study)[0] == 0
    assert cli("bench", "study", bench, *rows, "--questions", 4, "--out", study)[0] == 2
    words = re.sub(r'"data:[^"]*"', "", (study / "study.html").read_text())
    assert not re.search("jojogan|paper|https?:", words)
    key = json.loads((study / "key.json").read_bytes())
    assert len({(one["input"], one["style"]) for one in key["questions"]}) == 4

    def answer(file, who, first_row_wins, encoding="utf-8", study=key["study"]):
        choices = [
            q["pictures"].index(rows[n >= first_row_wins]) for n, q in enumerate(key["questions"])
        ]
        text = json.dumps({"study": study, "participant": who, "choices": choices})
        (tmp_path / f"{file}.json").write_text(text, encoding=encoding)

    answer("a", "a", 4)
    answer("a (1)", "a", 4, "utf-8-sig")
    answer("b", "b", 2, "utf-16")
    answer("c", "c", 0, study="another")
    status, said = cli("bench", "tally", study, tmp_path)
    assert (status, "another study" in said, "People: 2." in said) == (1, True, True)
    assert re.search(r"paper-w\+-3 +6 +75.0% +0.0% to 100.0%", said)  # two people prove nothing
    for number in range(38):
        answer(f"more-{number}", f"more-{number}", 4 * (number % 4 > 0))
    (tmp_path / "c.json").unlink()
    # Over votes alone it would be 66.5% to 80.0%.
    assert re.search(r"118 +73.8% +59.7% to 87.8%", cli("bench", "tally", study, tmp_path)[1])


@pytest.mark.long
def test_a_study_is_answered_in_a_browser(cli, bench, tmp_path):

    assert (
        cli(
            "bench", "study", bench, "paper-w+-3", "jojogan-2", "--questions", 4, "--out", tmp_path
        )[0]
        == 0
    )
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "study.html").as_uri())
        for number, question in enumerate(
            json.loads((tmp_path / "key.json").read_bytes())["questions"], 1
        ):
            page.click(
                f'label:has([name=q{number}][value="{question["pictures"].index("jojogan-2")}"]) img'
            )
        with page.expect_download() as saving:
            page.click("button")
        saving.value.save_as(tmp_path / "answers.json")
    assert re.search(r"jojogan-2 +4 +100.0%", cli("bench", "tally", tmp_path, tmp_path)[1])
