"""Tables in, a plotly figure or Cytoscape elements out."""

from cislink.core import numbers as numbers
