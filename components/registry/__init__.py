"""MLflow: registering a version, comparing it with the champion, and promoting it."""
