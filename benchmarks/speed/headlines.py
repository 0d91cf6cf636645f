"""Each part's figures as a few lines."""

from collections.abc import Iterator

from polystyle.speed.measuring import Figures


def headlines(part: str, found: Figures) -> Iterator[str]:
    match part:
        case "step":
            ours = found["ours"]
            yield (
                f"A step at {found['size']} px: {ours['median']:.2f} s in {ours['peak_bytes'] / 1e9:.1f} GB, "
                f"{found['times_the_limit']:.2f} x the limit, {found['times_faster']:.2f} x as fast as the "
                f"baseline. With --preset fast: {found['fast']['median']:.2f} s."
            )
        case "default" | "fast":
            own, other = ("ours", "baseline") if part == "default" else ("fast", "paper")
            yield f"The {part} recipe is {found['times_faster']:.1f} x as fast as the {other}."
            yield from (f"  {side}: {_side(found[side])}" for side in (own, other))
        case "scale":
            yield from (f"{run['styles']} styles: {_side(run)}" for run in found["runs"])
            large = found["largest"]
            ratio = large["drawing"]["large"]["median"] / large["drawing"]["small"]["median"]
            yield (
                f"  {large['losses_that_fell']} losses fell. It loads in {large['load_seconds']:.2f} s, and "
                f"draws in {ratio:.2f} x a small model's time."
            )
        case "drawing":
            onnx, many, video, cold = (
                found[name] for name in ("onnx", "many_inputs", "video", "cold_start")
            )
            yield (
                f"stylize.onnx: {1000 * onnx['ours']['median']:.0f} ms, {onnx['ratio']:.1f} x a graph "
                f"without strokes. {many['inputs']} inputs added "
                f"{(many['peak_bytes'] - many['early_peak_bytes']) / 1e6:.0f} MB."
            )
            yield f"Twelve styles at once take {found['twelve_styles']['share']:.2f} of twelve calls."
            yield (
                f"A video's later frame takes {video['calm_share']:.2f} of a still's time, or "
                f"{video['talking_share']:.2f} if the face changes in every frame."
            )
            stylize, export = (cold[name]["median"] for name in ("stylize", "export"))
            yield f"A cold start: {stylize:.2f} s, or {export:.2f} s in an export."
            yield f"With every core busy, the defaults take {found['busy']['ratio']:.2f} x one thread's time."
        case "release":
            for name, work in {
                "run": "A run",
                "cold_start": "A cold start",
                "onnx": "stylize.onnx",
            }.items():
                seconds, ratio = found[name]["ours"]["median"], found[name]["ratio"]
                yield f"{work}: {seconds:.3g} s, {ratio:.2f} x the other release's time."
        case "forty":
            yield f"Forty styles at {found['size']} px: {found['seconds'] / 60:.1f} min."


def _side(figures: Figures) -> str:
    scores = figures.get("scores", {}) | {k: v for k, v in figures.items() if k == "paired_loss"}
    basis = "" if figures["styles"] else " (from a few steps)"
    cost = (
        f"{figures['seconds_a_style']:.1f} s a style{basis}, {figures['peak_bytes'] / 1e9:.2f} GB"
    )
    return ", ".join([cost, *(f"{name} {value:.3f}" for name, value in scores.items())])
