"""Finding faces, cutting them out in the FFHQ frame, and telling their parts, with the networks for that."""
