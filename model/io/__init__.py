"""Files: tensors, JSON manifests, checksums, and writing whole or not at all."""
