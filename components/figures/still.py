"""A dashboard figure for a place where clicking and dragging have nowhere to lead."""

from cislink.components.figures.theme import Figure


def still(drawn: Figure) -> Figure:
    """Tooltips stay. So does `customdata` that they read."""
    traces = [
        {key: value for key, value in trace.items() if key != "customdata" or key in str(trace.get("hovertemplate"))}
        for trace in drawn["data"]
    ]
    layout = drawn["layout"] | {"xaxis": drawn["layout"].get("xaxis", {}) | {"fixedrange": True}, "dragmode": False}
    return {"data": traces, "layout": layout}
