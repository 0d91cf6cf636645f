"""The table of steps, the planning of a run, and the runners: local, DVC and Kubeflow."""
