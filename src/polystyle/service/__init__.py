"""`polystyle serve`: a photo and a style in, a picture out."""
