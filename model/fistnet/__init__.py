"""FISTNet: a generator tuned to a set of pictures, and steered by teachers."""
