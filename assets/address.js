// The address is the only state. Controls change it, and each section redraws when a key that it uses changes.
window.cislink = window.cislink || {};

(() => {
  const KEPT_ACROSS_PAGES = ["study", "method", "sample", "q"];
  const VARIANT_LIST = ["list", "upload", "chain", "build", "weights", "trait"];
  const KEPT_AT_THE_LOCUS = ["stack", "hide", "order", "arcs", "versus"];
  const isCutoff = (key) => key.startsWith("cut.");
  const here = () => ({ path: location.pathname, search: location.search });
  const publish = () => dash_clientside.set_props("address", { data: here() });

  const only = (search, keep) => {
    const query = new URLSearchParams([...new URLSearchParams(search)].filter(([key]) => keep(key)));
    query.sort();
    return query.toString();
  };

  let defaultGene = null; // the one that the locus chose by itself, which means nothing to another study

  // A target is "?key=value" or "/path?key=value"; an empty value removes its key.
  // "key^=3" puts 3 into the key's list of numbers or takes it out, so that a click need not wait for the last to be drawn.
  const resolve = (target) => {
    const [path, search] = target.split("?");
    const changes = new URLSearchParams(search);
    const before = new URLSearchParams(location.search);
    for (const [key, number] of [...changes].filter(([key]) => key.endsWith("^"))) {
      const numbers = new Set(before.get(key.slice(0, -1))?.split(","));
      if (!numbers.delete(number)) numbers.add(number);
      changes.delete(key);
      changes.set(key.slice(0, -1), [...numbers].sort((a, b) => a - b).join(","));
    }
    const changed = (key) => changes.has(key) && changes.get(key) !== (before.get(key) || "");
    const keepsPlace = [...changes.keys()].every((key) => key.endsWith(".page") || ["element", "gene"].includes(key));
    const kept = (key) => {
      if (changed("study")) return key === "q" && before.get(key) !== defaultGene;
      if (changed("method") && isCutoff(key)) return false;
      if (path === location.pathname && path === "/locus" && KEPT_AT_THE_LOCUS.includes(key)) return true;
      if (path) return KEPT_ACROSS_PAGES.includes(key) || VARIANT_LIST.includes(key) || isCutoff(key);
      return keepsPlace || !key.endsWith(".page");
    };
    const query = new URLSearchParams([...before].filter(([key]) => kept(key)));
    changes.forEach((value, key) => (value ? query.set(key, value) : query.delete(key)));
    const text = query.toString().replaceAll("%3A", ":").replaceAll("%2C", ",");
    return (path || location.pathname) + (text ? `?${text}` : "");
  };

  const go = (target) => {
    const address = resolve(target);
    if (address === location.pathname + location.search) return;
    history.pushState(null, "", address);
    if (target.startsWith("/")) window.scrollTo(0, 0);
    publish();
  };
  window.cislink.go = go;

  window.addEventListener("popstate", publish);

  // A locus that was not asked for names itself in the address, so that the next change does not choose another.
  new MutationObserver(() => {
    const chosen = document.querySelector("[data-default]");
    if (!chosen) return;
    const [query, target] = [new URLSearchParams(location.search), chosen.dataset.default];
    delete chosen.dataset.default;
    if (location.pathname !== "/locus" || query.has("q")) return;
    defaultGene = new URLSearchParams(target).get("q");
    history.replaceState(null, "", resolve(target));
    publish();
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["data-default"] });

  document.addEventListener("click", (event) => {
    const source = event.target.closest("[data-go]");
    if (!source || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(source.dataset.go);
  });

  // So that a link that is copied or opened in a new tab carries the whole view.
  for (const name of ["pointerover", "focusin"]) {
    document.addEventListener(name, (event) => {
      const link = event.target.closest?.("a[data-go]");
      if (link) link.href = resolve(link.dataset.go);
    });
  }

  const valueOf = (control, input) => (control.dataset.steps ? JSON.parse(control.dataset.steps)[input.value] : input.value);

  document.addEventListener("input", (event) => {
    const control = event.target.closest("[data-steps]");
    if (!control) return;
    control.querySelector("output").textContent = valueOf(control, event.target);
    event.target.setAttribute("aria-valuetext", valueOf(control, event.target));
  });

  document.addEventListener("change", (event) => {
    const control = event.target.closest("[data-key]");
    if (!control) return;
    const changes = new URLSearchParams({ [control.dataset.key]: valueOf(control, event.target) });
    (control.dataset.clears || "").split(" ").filter(Boolean).forEach((key) => changes.set(key, ""));
    go(`?${changes}`);
  });

  const fresh = (next, last) => (next === last ? dash_clientside.no_update : next);
  const shared = (key) => key === "study" || key === "method" || isCutoff(key);
  const triggers = () => dash_clientside.callback_context.triggered.filter((trigger) => trigger.value);

  window.dash_clientside = window.dash_clientside || {};
  window.dash_clientside.cislink = {
    start: here,

    route(address, path, barQuery, pickerQuery) {
      dash_clientside.set_props("search", { value: new URLSearchParams(address.search).get("q") || "" });
      const query = only(address.search, (key) => shared(key) || key === "sample");
      const picked = only(query, (key) => !isCutoff(key));
      return [fresh(address.path.replace(/(.)\/$/, "$1"), path), fresh(query, barQuery), fresh(picked, pickerQuery)];
    },

    frame(path, site) {
      document.title = `${site.titles[path] || "No such page"} · cislink`;
      document.querySelectorAll("nav a").forEach((link) => {
        link.setAttribute("aria-current", link.dataset.go === `${path}?` ? "page" : "false");
      });
      return structuredClone(site.frames[path] || site.lost);
    },

    queries(address, last, site) {
      return dash_clientside.callback_context.outputs_list.map(({ id }, place) => {
        const used = (key) => shared(key) || site.uses[id.section].includes(key) || key.startsWith(`${id.section}.`);
        return fresh(only(address.search, used), last[place]);
      });
    },

    clicked() {
      for (const { value } of triggers()) {
        const target = value.points ? value.points[0].customdata : value.go;
        if (typeof target === "string" && /^(\?|\/\w*\?)/.test(target)) go(target);
      }
    },

    moved() {
      for (const { prop_id, value } of triggers()) {
        const name = JSON.parse(prop_id.slice(0, prop_id.lastIndexOf("."))).chart;
        const plot = document.getElementById(name)?.querySelector(".js-plotly-plot");
        if (plot?.layout.meta?.chrom && value["xaxis.range[0]"] !== undefined) cislink.dragged(plot);
      }
    },
  };
})();
