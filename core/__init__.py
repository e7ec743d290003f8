"""The engine. It imports neither Dash nor plotly."""
