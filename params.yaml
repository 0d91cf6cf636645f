prior: mini
seed: 0
device: auto
validate:
  min_size: 64
  skip_bad: false
align:
  finder: auto
  aligned: false
mix:
  draws: 500
finetune:
  recipe: likeness
  steps: 300
  styles_per_update: 3
  generator_rate: 0.03
  stn_rate: 0.0002
  adapter_rate: 0.05
  paired_every: 4
  discriminator_weight: 6.0
  contextual_weight: 1.0
  contextual_size: 64
  texture_weight: 1.0
  strokes_weight: 2.5
  content_weight: 1.0
  tone_weight: 0.4
  vgg: auto
  precision: auto
evaluate:
  likeness: auto
  fid_weights: auto
export:
  tolerance: 0.002
register:
  experiment: polystyle
  name: polystyle
