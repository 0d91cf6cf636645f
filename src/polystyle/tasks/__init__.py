"""What the commands do outside the pipeline, one subject a file."""
