"""The Run page, where a user makes a new study."""
