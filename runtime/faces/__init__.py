"""Finding faces, following them through a video, and cutting them out."""
