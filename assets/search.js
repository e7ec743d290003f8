// The search box: suggestions as one types, chosen by mouse or arrow keys.
(() => {
  const box = () => document.getElementById("search");
  const list = () => document.getElementById("suggestions");
  let asked = 0;

  const show = (names) => {
    list().replaceChildren(
      ...names.map((name, place) => {
        const item = Object.assign(document.createElement("li"), { textContent: name, id: `suggestion-${place}` });
        item.setAttribute("role", "option");
        return item;
      }),
    );
    const marks = { role: "combobox", "aria-controls": "suggestions", "aria-expanded": names.length > 0 };
    Object.entries(marks).forEach(([name, value]) => box().setAttribute(name, value));
    box().removeAttribute("aria-activedescendant");
  };

  const close = () => {
    asked += 1;
    show([]);
  };

  const search = (text) => {
    close();
    const path = location.pathname === "/network" ? "/network" : "/locus";
    window.cislink.go(`${path}?${new URLSearchParams({ q: text.trim() })}`);
  };

  document.addEventListener("input", async (event) => {
    if (event.target !== box()) return;
    const turn = ++asked;
    const study = new URLSearchParams(location.search).get("study") || "";
    const answer = await fetch(`/suggest?${new URLSearchParams({ q: box().value, study })}`).catch(() => null);
    const names = answer?.ok ? await answer.json() : [];
    if (turn === asked) show(names);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.matches("input, textarea, select")) {
      event.preventDefault();
      box().select();
    }
    if (event.target !== box()) return;
    const items = [...list().children];
    const place = items.findIndex((item) => item.ariaSelected === "true");
    if (event.key === "Escape") close();
    if (event.key === "Enter") {
      event.preventDefault();
      search(items[place]?.textContent ?? box().value);
    }
    const step = { ArrowDown: 1, ArrowUp: place < 0 ? 0 : -1 }[event.key];
    if (step === undefined || !items.length) return;
    event.preventDefault();
    const next = items.at((place + step) % items.length);
    items.forEach((item) => item.setAttribute("aria-selected", item === next));
    box().setAttribute("aria-activedescendant", next.id);
  });

  document.addEventListener("pointerdown", (event) => {
    if (event.target.parentElement === list()) search(event.target.textContent);
  });
  document.addEventListener("focusout", (event) => event.target === box() && close());
})();
