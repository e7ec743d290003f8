"""What the lesson finds and simulates in the demo."""
