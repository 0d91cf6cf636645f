# The settings that have an effect with the default recipes, at their defaults. `make generated`
# writes this file, and docs/settings.md explains it. A run that is started in this folder reads it.
prior: mini
seed: 0
device: auto
processes: 1
strokes: auto
validate:
  min_size: 64
  skip_bad: false
align:
  finder: auto
  aligned: false
mix:
  mask: m1
  draws: 500
finetune:
  recipe: likeness
  steps: 72
  generator_rate: 0.0
  stn_rate: 0.0002
  adapter_rate: 0.07
  paired_every: 6
  discriminator_weight: 9.0
  contextual_weight: 1.0
  contextual_size: 64
  identity_weight: 0.0
  texture_weight: 1.0
  strokes_weight: 2.5
  content_weight: 0.7
  tone_weight: 0.9
  vgg: auto
  precision: auto
library:
  steps: 130
  grow: true
teachers: []
fuse:
  recipe: detail
  batch: 1
  intrinsic_steps: 500
  offset_directions: 1
  colour_start: true
  structure_steps: 100
  style_steps: 600
  photos: 300
  gate: true
  precision: auto
evaluate:
  likeness: auto
  fid_weights: auto
export:
  tolerance: 0.002
  float16: true
  float16_tolerance: 0.05
review:
  commercial: false
  sifid_margin: 0.25
  likeness_margin: 0.03
  likeness_over_strangers: 0.05
  skin_margin: 0.03
  skin_shift: 0.85
  skin_min_faces: 5
  onnx_error: 0.002
  alarm: false
register:
  experiment: polystyle
  name: polystyle
  promote: false
