"""Files on disk and in S3, the workspace, and temporary files."""
