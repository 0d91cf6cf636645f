"""The files inside a step's folder that a later step reads."""

MIXING_SET = "mixing.safetensors"
TRAINING_LOG = "training.json"
PARITY = "parity.json"
PROTOCOLS = "protocols.json"
COMPARISON = "comparison.json"
SIDE_BY_SIDE = "side_by_side.png"
VERSION = "version.json"
