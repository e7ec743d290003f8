"""Tables to links."""
