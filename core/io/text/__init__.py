"""From bytes to rows and numbers: what every reader of text shares."""
