"""Where inputs come from and results go: folders, S3, git and DVC."""
