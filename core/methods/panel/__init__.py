"""Methods that compare many samples: CAPP and its relatives."""
