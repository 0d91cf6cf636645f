"""Finding faces, and cutting them out in the FFHQ frame."""
