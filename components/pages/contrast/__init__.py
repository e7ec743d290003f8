"""The contrast page."""
