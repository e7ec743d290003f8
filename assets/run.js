// The Run page: sends files and actions to components/new_study_routes.py, follows a run, and redraws the page's sections.
(() => {
  const AFTER_CHECK = ["matches", "settings", "start"];
  const EVERY = ["notices", "progress", "going-in", "add", "examples", "files", "design", "study", "drafts", "saved", ...AFTER_CHECK];
  const BUSY = ["unchecked", "checking", "running"];

  const one = (selector) => document.querySelector(selector);
  const onPage = () => Boolean(one("#run-add"));
  const inAddress = () => new URLSearchParams(location.search).get("draft");
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };

  let turn = 0;
  const query = (keep) => {
    const kept = [...new URLSearchParams(location.search)].filter(([key]) => keep(key));
    return `${new URLSearchParams([...kept, ["turn", ++turn]])}`;
  };
  // Drawing a section would wipe what is being typed in it, so it waits until its boxes are left.
  const postponed = new Set();
  const redraw = (names) => {
    if (!onPage()) return;
    for (const name of names) {
      const section = `run-${name}`;
      if (document.activeElement.matches(`#${section} [data-action] input`)) postponed.add(name);
      else dash_clientside.set_props({ query: section, section }, { data: query(() => true) });
    }
  };
  const redrawPostponed = () => {
    const names = [...postponed];
    postponed.clear();
    redraw(names);
  };

  const toast = make("div", { id: "run-toast", hidden: true, onclick: () => (toast.hidden = true) });
  toast.setAttribute("role", "alert");
  document.body.append(toast);
  const tell = (text) => {
    if (toast.hidden) toast.replaceChildren();
    if (toast.children.length < 6) toast.append(make("p", { textContent: text }));
    toast.hidden = false;
  };

  const ask = async (address, options) => {
    const response = await fetch(address, options).catch(() => {
      const message = "cislink does not answer, or a file could not be read. Check that cislink is still open.";
      throw Object.assign(new Error(message), { unanswered: true });
    });
    if (!response.ok) throw new Error(response.status < 500 ? await response.text() : "cislink met an error of its own.");
    const answer = await response.json();
    if (answer.fault) throw new Error(answer.fault);
    return answer;
  };
  const post = (address, body = {}) =>
    ask(address, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

  // Actions go one at a time, in the order of the clicks.
  let queue = Promise.resolve();
  let waiting = 0;
  const inTurn = (work) => {
    waiting += 1;
    toast.hidden = true;
    queue = queue.then(work).catch((error) => tell(error.message)).finally(() => (waiting -= 1));
  };

  const setDraft = (draft) => {
    sessionStorage.setItem("draft", draft);
    if (onPage()) cislink.go(`?draft=${draft}&file=&settings=`);
  };
  const ownDraft = async () => {
    if (inAddress() && !one("[data-gone]")) return inAddress();
    const { draft } = await post("/run/new");
    setDraft(draft);
    return draft;
  };

  const bar = (label, done, total, count) =>
    make(
      "div",
      { className: `run-step${total && done >= total ? " done" : ""}` },
      make("span", { textContent: label }),
      make("progress", total > 1 || done ? { max: total, value: done } : {}),
      make("span", { textContent: count }),
    );

  const send = async (draft, name, file, onProgress) => {
    // The first piece is empty, so a file past a limit is refused before any of it is sent.
    let [offset, piece, answer] = [0, 0, null];
    do {
      const body = file.slice(offset, offset + piece);
      const address = `/run/upload?${new URLSearchParams({ draft, name, size: file.size, offset })}`;
      answer = await ask(address, { method: "PUT", body });
      [offset, piece] = [offset + body.size, answer.piece];
      onProgress(offset);
    } while (offset < file.size);
    if (answer.replaced) tell(`${name} took the place of the earlier file of that name.`);
  };

  let uploading = false;
  addEventListener("beforeunload", (event) => uploading && event.preventDefault());
  const upload = (finding) =>
    inTurn(async () => {
      const files = (await finding).filter(([name]) => !/(^|\/)\.[^./]/.test(name));
      if (!files.length) return;
      const draft = await ownDraft();
      const total = files.reduce((sum, [, file]) => sum + file.size, 0);
      let sent = 0;
      uploading = true;
      for (const [place, [name, file]] of files.entries()) {
        const count = `${place + 1} of ${files.length}`;
        const show = (bytes) => one(".run-uploads")?.replaceChildren(bar(name, sent + bytes, total + 1, count));
        await send(draft, name, file, show).catch((error) => tell(error.message));
        sent += file.size;
      }
      uploading = false;
      one(".run-uploads")?.replaceChildren();
      changed(EVERY);
    });

  const filesIn = async (entry) => {
    if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
    const [reader, found] = [entry.createReader(), []];
    for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
      for (const inner of batch) found.push(...(await filesIn(inner)));
    }
    return found;
  };
  const dropped = async (items) => {
    const each = [...items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    return (await Promise.all(each.map(([entry, file]) => (entry ? filesIn(entry) : [[file.name, file]])))).flat();
  };
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!one(".run-drop") || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      one(".run-drop").classList.toggle("over", name === "dragover");
      if (name === "drop") upload(dropped(event.dataTransfer.items));
    });
  }

  const pick = (webkitdirectory) => {
    const input = make("input", { type: "file", multiple: true, webkitdirectory });
    input.onchange = () => upload([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.click();
  };

  // What the last look at the server found. A null phase asks for another look.
  let seen = { draft: null, phase: null };
  const changed = (sections) => {
    seen.phase = null;
    redraw(sections);
  };

  const sectionsAfter = (action, name) => {
    if (action === "choose" && name === "name") return [];
    return action === "method" ? AFTER_CHECK : EVERY;
  };

  // A control acts on this tab's draft, unless it names another.
  const act = ({ action, name, draft: other }, value) =>
    inTurn(async () => {
      if (action === "open") return cislink.go(`/?${new URLSearchParams(await post("/run/open", { name }))}`);
      const draft = other || (await ownDraft());
      const answer = await post(`/run/do/${action}?draft=${draft}`, { name, value }).catch((error) => {
        if (action !== "path") changed(EVERY);
        throw error;
      });
      if (other) redraw(["drafts"]);
      else if (answer.study) cislink.go(`/?${new URLSearchParams(answer)}`);
      else if (action === "discard") setDraft("");
      else changed(sectionsAfter(action, name));
      if (["start", "example"].includes(action)) scrollTo(0, 0);
    });

  document.addEventListener("click", ({ target, detail: clicks }) => {
    const source = target.closest("main button[data-action]");
    // The second click of a double click may land on whatever has taken the button's place.
    if (!source || !onPage() || clicks > 1) return;
    const { action, name, value } = source.dataset;
    if (action === "pick") return pick(name === "folder");
    if (action === "discard" && !name && !confirm("Discard this draft? Your own files stay where they are.")) return;
    act(source.dataset, value);
  });

  document.addEventListener("change", ({ target }) => {
    const source = target.closest("[data-action]");
    if (source && onPage()) act(source.dataset, target.value);
  });

  document.addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && onPage() && target.matches("[data-action] input")) target.blur();
  });

  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".run-path")) return;
    event.preventDefault();
    const { value } = event.target.querySelector("input");
    if (value.trim()) act({ action: "path", name: "" }, value);
  });

  const showSteps = (steps) => {
    const bars = steps.map(([step, done, total]) => bar(step, done, total, total > 1 ? `${done} of ${total}` : ""));
    if (steps.every(([, done, total]) => done >= total)) bars.push(bar(steps.length ? "Working" : "Reading the files", 0, 0, ""));
    const [place, stamp] = [one(".run-steps"), JSON.stringify(steps)];
    if (!place || (place.dataset.shown === stamp && place.children.length)) return;
    place.dataset.shown = stamp;
    place.replaceChildren(...bars);
  };

  const look = async () => {
    const draft = inAddress();
    if (!draft) {
      // The side bar's link has no draft in it, and must still lead back to this tab's.
      if (!sessionStorage.getItem("draft")) return;
      const address = new URL(location);
      address.searchParams.set("draft", sessionStorage.getItem("draft"));
      history.replaceState(null, "", address);
      return dispatchEvent(new PopStateEvent("popstate"));
    }
    if (draft === seen.draft && seen.phase && ![...BUSY, "unanswered"].includes(seen.phase)) return;
    const { phase, steps } = await ask(`/run/state?${new URLSearchParams({ draft })}`).catch((error) => {
      if (BUSY.includes(seen.phase)) tell(error.message);
      return { phase: error.unanswered ? "unanswered" : "gone", steps: [] };
    });
    if (waiting || draft !== inAddress()) return;
    if (phase === "unanswered") return (seen = { draft, phase });
    if (seen.phase === "unanswered") toast.hidden = true;
    sessionStorage.setItem("draft", one("[data-gone]") ? "" : draft);
    const showsRun = Boolean(one("#run-progress .run-steps"));
    if (phase === "gone") {
      if (seen.phase !== "gone" && !one("[data-gone]")) redraw(EVERY);
      return (seen = { draft, phase });
    }
    if (showsRun !== (phase === "running")) redraw(EVERY);
    else if (phase !== seen.phase && !["unchecked", "checking"].includes(phase)) redraw(AFTER_CHECK);
    if (phase === "finished" && showsRun) {
      dash_clientside.set_props("picker-query", { data: query((key) => key === "study") });
    }
    seen = { draft, phase };
    if (phase === "unchecked") await post(`/run/do/check?draft=${draft}`).catch((error) => {
      seen.phase = "faulty";
      tell(error.message);
    });
    if (BUSY.includes(phase)) showSteps(steps);
  };

  const LOOKS_BETWEEN_LISTS = 10;
  let looks = 0;
  const watch = async () => {
    if (!onPage()) [seen.phase, toast.hidden] = [null, true];
    else if (!waiting && one("#run-add .run-drop, #run-progress .run-buttons")) {
      redrawPostponed();
      if (++looks % LOOKS_BETWEEN_LISTS === 0 && one("#run-drafts [data-busy]")) redraw(["drafts", "saved"]);
      await look();
    }
    setTimeout(watch, 300);
  };
  watch();
})();
