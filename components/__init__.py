"""One pipeline step a file: a plain typed function, folders in and folders out."""
