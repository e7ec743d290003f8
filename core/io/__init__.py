"""Files to tables and back: the only place that knows a file format."""
