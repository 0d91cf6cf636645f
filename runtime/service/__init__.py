"""The HTTP service: a photo and a style in, a picture out."""
