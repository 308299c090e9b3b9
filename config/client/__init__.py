"""Commands that run beside users' jobs and report over HTTP. Nothing here may import Django."""
