"""What the steps share: settings, pictures, progress and output folders."""
