"""Methods that need one cell type: IVEA and the ABC family."""
