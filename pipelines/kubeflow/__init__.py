"""The steps as a Kubeflow pipeline: its graph, its tasks, and running it here or on a cluster."""
