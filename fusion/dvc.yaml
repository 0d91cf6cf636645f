# `dvc repro fusion/dvc.yaml` runs FISTNet. A test holds this file equal to the table in pipelines/steps.py.
stages:
  survey:
    wdir: ..
    cmd: polystyle pipeline step survey --pipeline fusion
    always_changed: true
    params: [prior]
    outs: [out/dvc-fusion/code]
  validate:
    wdir: ..
    cmd: polystyle pipeline step validate --pipeline fusion
    deps: [out/dvc-fusion/code/validate.txt, data/style_set, data/faces]
    params: [prior, align, validate]
    outs: [out/dvc-fusion/steps/validate, out/dvc-fusion/steps/checks/pictures]
  align:
    wdir: ..
    cmd: polystyle pipeline step align --pipeline fusion
    deps: [out/dvc-fusion/code/align.txt, data/style_set, data/faces, out/dvc-fusion/steps/validate]
    params: [prior]
    outs: [out/dvc-fusion/steps/align/style_set, out/dvc-fusion/steps/align/inputs, out/dvc-fusion/steps/align/targets,
      out/dvc-fusion/steps/align/pool]
  intrinsic:
    wdir: ..
    cmd: polystyle pipeline step intrinsic --pipeline fusion
    deps: [out/dvc-fusion/code/intrinsic.txt, out/dvc-fusion/steps/align/style_set, out/dvc-fusion/steps/align/pool]
    params: [prior, seed, device, fuse]
    outs: [out/dvc-fusion/steps/intrinsic]
  colour:
    wdir: ..
    cmd: polystyle pipeline step colour --pipeline fusion
    deps: [out/dvc-fusion/code/colour.txt, out/dvc-fusion/steps/align/style_set, out/dvc-fusion/steps/align/pool,
      out/dvc-fusion/steps/intrinsic]
    params: [prior, seed, device, fuse]
    outs: [out/dvc-fusion/steps/colour]
  structure:
    wdir: ..
    cmd: polystyle pipeline step structure --pipeline fusion
    deps: [out/dvc-fusion/code/structure.txt, out/dvc-fusion/steps/align/style_set, out/dvc-fusion/steps/align/pool,
      out/dvc-fusion/steps/intrinsic, out/dvc-fusion/steps/colour]
    params: [prior, seed, device, fuse]
    outs: [out/dvc-fusion/steps/structure]
  style:
    wdir: ..
    cmd: polystyle pipeline step style --pipeline fusion
    deps: [out/dvc-fusion/code/style.txt, out/dvc-fusion/steps/align/style_set, out/dvc-fusion/steps/align/pool,
      out/dvc-fusion/steps/intrinsic, out/dvc-fusion/steps/structure]
    params: [prior, seed, device, fuse, teachers]
    outs: [out/dvc-fusion/model, out/dvc-fusion/steps/finetune, out/dvc-fusion/steps/style]
  stages:
    wdir: ..
    cmd: polystyle pipeline step stages --pipeline fusion
    deps: [out/dvc-fusion/code/stages.txt, out/dvc-fusion/steps/align/inputs, out/dvc-fusion/steps/intrinsic,
      out/dvc-fusion/steps/colour, out/dvc-fusion/steps/structure, out/dvc-fusion/model]
    params: [device, teachers]
    outs: [out/dvc-fusion/sheet.png]
  evaluate:
    wdir: ..
    cmd: polystyle pipeline step evaluate --pipeline fusion
    deps: [out/dvc-fusion/code/evaluate.txt, out/dvc-fusion/steps/style, out/dvc-fusion/steps/align/inputs,
      out/dvc-fusion/steps/align/targets, out/dvc-fusion/model]
    params: [device, evaluate]
    outs: [out/dvc-fusion/steps/evaluate]
  report:
    wdir: ..
    cmd: polystyle pipeline step report --pipeline fusion
    deps: [out/dvc-fusion/code/report.txt, out/dvc-fusion/steps/validate, out/dvc-fusion/steps/style,
      out/dvc-fusion/steps/align/inputs, out/dvc-fusion/steps/align/targets, out/dvc-fusion/model, out/dvc-fusion/steps/finetune,
      out/dvc-fusion/steps/evaluate, out/dvc-fusion/sheet.png]
    outs: [out/dvc-fusion/metrics.json, out/dvc-fusion/report.html, out/dvc-fusion/steps/report]
  export:
    wdir: ..
    cmd: polystyle pipeline step export --pipeline fusion
    deps: [out/dvc-fusion/code/export.txt, out/dvc-fusion/steps/align/inputs, out/dvc-fusion/model]
    params: [export]
    outs: [out/dvc-fusion/onnx]
  review:
    wdir: ..
    cmd: polystyle pipeline step review --pipeline fusion
    deps: [out/dvc-fusion/code/review.txt, out/dvc-fusion/steps/validate, out/dvc-fusion/steps/style,
      out/dvc-fusion/steps/align/inputs, out/dvc-fusion/model, out/dvc-fusion/steps/evaluate, out/dvc-fusion/onnx]
    params: [device, review, register]
    outs: [out/dvc-fusion/steps/review]
  register:
    wdir: ..
    cmd: polystyle pipeline step register --pipeline fusion
    deps: [out/dvc-fusion/code/register.txt, out/dvc-fusion/steps/validate, out/dvc-fusion/steps/checks/pictures,
      out/dvc-fusion/model, out/dvc-fusion/steps/finetune, out/dvc-fusion/metrics.json, out/dvc-fusion/sheet.png,
      out/dvc-fusion/report.html, out/dvc-fusion/onnx, out/dvc-fusion/steps/review]
    params: [prior, seed, device, image_encoder, validate, align, invert, mix, finetune, library, teachers,
      fuse, evaluate, export, review, register]
    outs: [out/dvc-fusion/steps/register]
metrics: [../out/dvc-fusion/steps/report/scores.json]
plots:
- ../out/dvc-fusion/steps/report/losses.json: {x: step, y: loss}
- ../out/dvc-fusion/steps/report/styles.json: {x: sifid, y: likeness, template: scatter}
- ../out/dvc-fusion/sheet.png
