"""What the network page's address asks for."""

from cislink.components.page import require_links
from cislink.components.view import View
from cislink.components.widgets.card import Empty
from cislink.core.analysis import network
from cislink.core.analysis.locus import NotFound
from cislink.core.memoize import remembered

SCOPE_KEYS = ("q", "component", "sample")


def is_search(view: View) -> bool:
    """Whether the address names a place, and so does not open on the sample's own network."""
    return bool(view.get("q").strip() or view.get("component"))


def scope_view(view: View, *more: str) -> View:
    """The view with only the keys that decide the scope. The sample only lights a place that was searched for."""
    return view.only("q", "component", *more) if is_search(view) else view.only("sample", *more)


@remembered(16)
def _scope(view: View) -> network.Scope:
    links = require_links(view)
    if is_search(view):
        return network.find_scope(view.study, links, view.get("q").strip(), view.get("component"))
    if view.sample:
        if (scope := network.sample_scope(view.study, links, view.sample)) is None:
            raise Empty(f"No link is active in {view.sample}. Choose another sample, or loosen a threshold.")
        return scope
    unmoved = View(view.library, view.study, (("method", view.result.name),))
    return network.default_scope(links, unmoved.links)


def chosen_scope(view: View) -> network.Scope:
    return _scope(scope_view(view))


def scope_if_any(view: View) -> network.Scope | None:
    """None where the graph's card explains that there is nothing to draw."""
    try:
        return chosen_scope(view)
    except (NotFound, Empty):
        return None
