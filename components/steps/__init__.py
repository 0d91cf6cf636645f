"""The pipeline's steps, one a file: a typed function from folders to folders."""
