"""Contact maps of every format behind one interface."""
