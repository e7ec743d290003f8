"""A study put together on the Run page: its files, its study file, and the child process that runs it."""
