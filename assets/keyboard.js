// Tooltips that follow the pointer or the focus, and a focus that survives a section's redraw.
(() => {
  const tip = Object.assign(document.createElement("div"), { id: "tip", hidden: true });
  tip.setAttribute("role", "tooltip");
  document.body.append(tip);

  const explain = (event) => {
    const term = event.target.closest?.("[data-tip]");
    tip.hidden = !term;
    if (!term) return;
    tip.textContent = term.dataset.tip;
    term.setAttribute("aria-describedby", "tip");
    const { left, top, bottom } = term.getBoundingClientRect();
    tip.style.left = `${Math.max(8, Math.min(left, innerWidth - tip.offsetWidth - 16))}px`;
    tip.style.top = `${bottom + tip.offsetHeight + 12 < innerHeight ? bottom + 6 : top - tip.offsetHeight - 6}px`;
  };
  document.addEventListener("pointerover", explain);
  document.addEventListener("focusin", explain);
  document.addEventListener("scroll", () => (tip.hidden = true));
  document.addEventListener("keydown", (event) => event.key === "Escape" && (tip.hidden = true));

  const FOCUSABLE = "a, button, input, select";
  const nameOf = (element) => element.closest("[data-key]")?.dataset.key ?? element.textContent;
  let last = null;

  document.addEventListener("focusin", ({ target }) => {
    const home = target.closest(".slot, #study, #pickers, #thresholds");
    const place = home && [...home.querySelectorAll(FOCUSABLE)].indexOf(target);
    last = home && { target, home, place, name: nameOf(target) };
  });

  new MutationObserver(() => {
    if (!last || last.target.isConnected || document.activeElement !== document.body) return;
    const choices = [...last.home.querySelectorAll(FOCUSABLE)];
    const alike = [choices[last.place], ...choices].find((choice) => choice && nameOf(choice) === last.name);
    alike?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
})();
