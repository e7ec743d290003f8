"""What each command does between its options and the engine: the files that it writes and the lines that it prints."""
