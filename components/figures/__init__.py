"""Tables in, a plotly figure or Cytoscape elements out."""
