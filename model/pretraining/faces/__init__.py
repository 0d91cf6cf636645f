"""Training the frame refiner and the face network."""
