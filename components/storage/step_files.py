"""The files inside a step's folder that a later step reads."""

MIXING_SET = "mixing.safetensors"
TRAINING_LOG = "training.json"
PARITY = "parity.json"
PROFILES = "shape_profiles.json"
PROTOCOLS = "protocols.json"
COMPARISON = "comparison.json"
SIDE_BY_SIDE = "side_by_side.png"
FINGERPRINT = "fingerprint.txt"
VERSION = "version.json"
# With the training's log and the parity, these are the parts of `earlier`. Any may be missing.
MODEL, CHECKED, SCORED = "model", "validate", "scored"
