# `dvc repro` runs the pipeline. `make generated` writes this file from pipelines/steps.py.
# `survey` lists the code, libraries and settings behind each step, so that a step reruns only for
# its own. On a fresh clone it also fills data/styles and data/faces with the demo's pictures.
stages:
  survey:
    cmd: polystyle pipeline step survey
    deps: [components, model, pipelines, data, constraints.txt, params.yaml]
    outs: [out/dvc/code]
  validate:
    cmd: polystyle pipeline step validate
    deps: [out/dvc/code/validate.txt, data/styles, data/faces]
    params: [prior, validate, align]
    outs: [out/dvc/steps/validate, out/dvc/steps/checks/pictures]
  align:
    cmd: polystyle pipeline step align
    deps: [out/dvc/code/align.txt, data/styles, data/faces, out/dvc/steps/validate]
    params: [prior]
    outs: [out/dvc/steps/align/styles, out/dvc/steps/align/inputs, out/dvc/steps/align/targets, out/dvc/steps/align/pool]
  invert:
    cmd: polystyle pipeline step invert
    deps: [out/dvc/code/invert.txt, out/dvc/steps/align/styles]
    params: [prior, device]
    outs: [out/dvc/steps/invert]
  mix:
    cmd: polystyle pipeline step mix
    deps: [out/dvc/code/mix.txt, out/dvc/steps/align/styles, out/dvc/steps/invert]
    params: [prior, seed, device, mix]
    outs: [out/dvc/steps/mix, out/dvc/steps/checks/mixing]
  finetune:
    cmd: polystyle pipeline step finetune
    deps: [out/dvc/code/finetune.txt, out/dvc/steps/align/styles, out/dvc/steps/align/pool, out/dvc/steps/mix]
    params: [prior, seed, device, strokes, mix, finetune, library]
    outs: [out/dvc/model, out/dvc/steps/finetune]
  evaluate:
    cmd: polystyle pipeline step evaluate
    deps: [out/dvc/code/evaluate.txt, out/dvc/steps/align/styles, out/dvc/steps/align/inputs, out/dvc/steps/align/targets,
      out/dvc/model]
    params: [device, evaluate]
    outs: [out/dvc/steps/evaluate]
  report:
    cmd: polystyle pipeline step report
    deps: [out/dvc/code/report.txt, out/dvc/steps/validate, out/dvc/steps/align/styles, out/dvc/steps/align/inputs,
      out/dvc/steps/align/targets, out/dvc/steps/invert, out/dvc/model, out/dvc/steps/finetune, out/dvc/steps/evaluate]
    outs: [out/dvc/metrics.json, out/dvc/sheet.png, out/dvc/report.html, out/dvc/steps/report]
  export:
    cmd: polystyle pipeline step export
    deps: [out/dvc/code/export.txt, out/dvc/steps/align/inputs, out/dvc/model]
    params: [align, export]
    outs: [out/dvc/onnx]
  review:
    cmd: polystyle pipeline step review
    deps: [out/dvc/code/review.txt, out/dvc/steps/validate, out/dvc/steps/align/styles, out/dvc/steps/align/inputs,
      out/dvc/model, out/dvc/steps/evaluate, out/dvc/onnx]
    params: [device, review, register]
    outs: [out/dvc/steps/review]
  register:
    cmd: polystyle pipeline step register
    deps: [out/dvc/code/register.txt, out/dvc/steps/validate, out/dvc/steps/checks/pictures, out/dvc/steps/mix,
      out/dvc/steps/checks/mixing, out/dvc/model, out/dvc/steps/finetune, out/dvc/metrics.json, out/dvc/sheet.png,
      out/dvc/report.html, out/dvc/onnx, out/dvc/steps/review]
    params: [prior, seed, device, strokes, validate, align, mix, finetune, library, evaluate, export,
      review, register]
    outs: [out/dvc/steps/register]
metrics: [out/dvc/steps/report/scores.json]
plots:
- out/dvc/steps/report/losses.json: {x: step, y: loss}
- out/dvc/steps/report/styles.json: {x: sifid, y: likeness, template: scatter}
- out/dvc/sheet.png
