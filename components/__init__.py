"""The pipeline's steps, and by subject the code that they share with the commands."""
